// The course: its contents, the chapter that is open, and the line to ../course/session.py.
import { element, saved } from "./cell.js";
import { Chapter } from "./chapter.js";

const PATIENCE = 2000; // milliseconds without an answer, after which the site offers to stop Python
const ABOUT = "Read each chapter as a book, then change any cell and run it. Exercises mark themselves, and your work stays in this browser.";

const view = element("div", "course");
const book = { drawProgress }; // with the `contents`, and this visit's `ask` and `opened`
let chapter; // it outlives a restart of Python, and a look at another page

async function fetched(name) {
  const response = await fetch(`course/${name}.json`);
  if (!response.ok) throw new Error(`course/${name}.json is missing`);
  return response.json();
}

// It gives the site what `mount` in front.js gives for any other page.
export function mountCourse(root, host, link) {
  const queue = [];
  let alarm, reading, stopped = false;

  function sendNext() {
    root.toggleAttribute("aria-busy", queue.length > 0);
    if (!queue.length || stopped) return;
    alarm = setTimeout(() => host.waiting(true), PATIENCE);
    host.send(queue[0].event);
  }

  book.ask = (event) => new Promise((resolve) => queue.push({ event, resolve }) === 1 && sendNext());

  // The browser cannot restore the reader's place, since a chapter is drawn after the page loads.
  function keepPlace() {
    clearTimeout(reading);
    reading = setTimeout(() => {
      const block = [...(chapter?.element.children ?? [])].findIndex((it) => it.getBoundingClientRect().bottom > 0);
      history.replaceState({ chapter: chapter?.number, block }, "");
    }, 200);
  }

  function returnToPlace() {
    const place = history.state;
    if (place?.block > 0 && place.chapter === chapter?.number) chapter.element.children[place.block]?.scrollIntoView();
    else scrollTo(0, 0);
  }

  async function open() {
    const number = Number(link.chapter), isOpen = chapter?.number === number;
    if (isOpen) root.replaceChildren(view); // at once, so that the page stays where it was
    book.contents ??= await fetched("contents");
    const fresh = !isOpen && book.contents.some((entry) => entry.number === number) && (await fetched(number));
    if (stopped) return;
    if (!isOpen) {
      chapter = fresh ? new Chapter(book, number, fresh) : null;
      draw(link.chapter);
      root.replaceChildren(view);
      returnToPlace();
    }
    addEventListener("scroll", keepPlace);
    if (host.starting) chapter?.resume(null);
    follow();
    chapter?.shown();
    if (chapter) document.title = `${view.querySelector("h1").textContent} · tinygrad_lecture`;
    performance.mark("first picture");
    // Only the chapter's number is taken from a link.
    const { session } = await book.ask({ link: chapter ? { chapter: String(number) } : {}, kept: {} });
    chapter?.resume(session);
  }

  book.opened = open().catch(() => {
    root.replaceChildren(element("p", "", "The course could not be loaded. Check the connection, and reload."));
  });
  return {
    follow,
    caughtUp: async () => {},
    receive(frame) {
      clearTimeout(alarm);
      host.waiting(false);
      queue.shift().resolve(frame);
      sendNext();
    },
    stop() {
      stopped = true;
      clearTimeout(alarm);
      clearTimeout(reading);
      removeEventListener("scroll", keepPlace);
      book.opened = new Promise(() => {}); // no cell runs until the course is mounted again
      chapter?.pause();
    },
  };
}

function follow() {
  chapter?.follow();
  drawProgress();
}

function linkTo({ number, title }, className) {
  const name = Object.assign(element("span", "name"), { innerHTML: title });
  const link = element("a", className, element("span", "number", String(number)), name);
  if (number === chapter?.number) link.setAttribute("aria-current", "page");
  return Object.assign(link, { href: `#course?chapter=${number}` });
}

function contentsList(withGoals) {
  return element("ol", "contents", ...book.contents.map((entry) => {
    const goal = Object.assign(element("p", "goal"), { innerHTML: withGoals ? entry.goal : "" });
    return element("li", "", linkTo(entry), element("span", "progress"), goal);
  }));
}

function draw(asked) {
  if (!chapter) {
    const missing = element("p", "wrong", asked ? `Chapter ${asked.slice(0, 20)} could not be found.` : "");
    const opening = element("div", "prose", element("h1", "", "The course"), element("p", "", ABOUT), missing);
    return view.replaceChildren(element("article", "chapter", opening, contentsList(true)));
  }
  const menu = element("details", "menu", element("summary", "", "Contents"), contentsList(false));
  menu.open = matchMedia("(min-width: 1180px)").matches; // as in course.css
  const here = book.contents.findIndex((entry) => entry.number === chapter.number);
  const neighbours = Object.entries({ previous: book.contents[here - 1], next: book.contents[here + 1] });
  const links = neighbours.filter(([, entry]) => entry).map(([side, entry]) => linkTo(entry, side));
  chapter.element.append(element("nav", "neighbours", ...links));
  view.replaceChildren(menu, chapter.element);
}

// A dot for each exercise, filled once it is right.
function drawProgress() {
  view.querySelectorAll(".progress").forEach((place, k) => {
    const rights = book.contents[k].exercises.map((key) => Boolean(saved(key)?.right));
    place.replaceChildren(...rights.map((right) => element("i", right ? "right" : "")));
    place.title = `${rights.filter(Boolean).length} of ${rights.length} exercises right`;
    place.setAttribute("role", "img");
  });
}
