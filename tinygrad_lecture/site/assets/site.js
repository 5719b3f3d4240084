// The site around the front end: the menu, the address and the worker.
import { mountCourse } from "./course.js";
import { showEditor } from "./editor.js";
import { mount } from "./front.js";
import { listen, showPlayer } from "./pages.js";
import { store } from "./store.js";

const PAGES = $PAGES;
const byId = (id) => document.getElementById(id);
const addresses = {}; // where each page was left
let worker, ready, front, name, asked = 0, writing, seen;

function status(text, { progress, button, action } = {}) {
  const [words, bar, press] = byId("status").children;
  byId("status").hidden = !text;
  words.textContent = text ?? "";
  Object.assign(bar, { hidden: progress === undefined, value: progress ?? 0 });
  Object.assign(press, { hidden: !button, textContent: button ?? "", onclick: action });
}

function startWorker() {
  worker?.terminate();
  ready = false;
  delete document.body.dataset.ready;
  status("Loading Python", { progress: 0 });
  worker = new Worker("worker.js", { type: "module" });
  worker.onerror = () => fail("Python could not be loaded.");
  worker.onmessage = ({ data }) => {
    if ("progress" in data) return status(data.doing, data);
    if ("failure" in data) return fail(data.failure);
    if (data.asked === asked) receive(JSON.parse(data.frame));
  };
}

function fail(reason) {
  front.stop();
  status(`Python stopped: ${reason}`, { button: "Start again", action: () => restart() });
}

function restart(afresh) {
  // If the link itself is what takes so long, following it again would not help.
  if (afresh) history.replaceState(null, "", `#${name}`);
  startWorker();
  open(false);
}

function receive(frame) {
  if (!ready) keepOffline();
  ready = true;
  for (const [key, text] of Object.entries(frame.keep ?? {})) store.write(name, key, text);
  front.receive(frame);
  document.body.dataset.ready = name;
  const query = String(new URLSearchParams(frame.address)).replaceAll("%2C", ",").replaceAll("+", "%20");
  addresses[name] = `#${name}${query && "?"}${query}`;
  // Browsers limit how often the address may change.
  writing ??= setTimeout(writeAddress, 350);
}

function writeAddress() {
  clearTimeout(writing);
  writing = undefined;
  // A link that has just been followed, and is not open yet, must not be written over.
  if (document.body.dataset.ready !== name || location.hash !== seen) return;
  history.replaceState(null, "", addresses[name]);
  seen = location.hash;
}

function drawMenu() {
  const { section, title, about } = PAGES[name];
  const link = (page, text, current) => {
    const a = Object.assign(document.createElement("a"), { href: `#${page}`, textContent: text });
    if (current) a.setAttribute("aria-current", "page");
    a.onclick = () => (writeAddress(), (a.href = addresses[page] ?? a.href));
    return a;
  };
  const inSection = (wanted) => Object.keys(PAGES).filter((page) => PAGES[page].section === wanted);
  const sections = [...new Set(Object.values(PAGES).map((page) => page.section))];
  const siblings = inSection(section).length > 1 ? inSection(section) : [];
  byId("sections").replaceChildren(...sections.map((s) => link(inSection(s)[0], s, s === section)));
  byId("siblings").replaceChildren(...siblings.map((p) => link(p, PAGES[p].title, p === name)));
  byId("siblings").querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
  byId("title").textContent = title;
  byId("about").textContent = about;
  document.title = `${title} · tinygrad_lecture`;
}

async function open(drawFirst = true) {
  const [wanted, query] = (seen = location.hash).slice(1).split(/\?(.*)/s);
  const page = (name = Object.hasOwn(PAGES, wanted) ? wanted : Object.keys(PAGES)[0]);
  delete document.body.dataset.ready;
  drawMenu();
  front?.stop();
  asked++; // an answer to the page before is no longer wanted
  const root = document.createElement("div");
  if (!drawFirst) root.append(...(byId("page").firstChild?.childNodes ?? []));
  byId("page").replaceChildren(root);
  const answered = () => document.body.dataset.ready === page;
  const host = {
    send: (event) => worker.postMessage({ page, event: JSON.stringify(event), asked: ++asked }),
    keep: (key, text) => store.write(page, key, text),
    kept: (key) => store.get(page, key),
    shown: (frame, unanswered) => (showPlayer(root, frame, unanswered, mine.post), showEditor(root)),
    waiting(yes) {
      if (!yes) root.classList.remove("stale"), (root.inert = false), status();
      else if (ready) status("Python is working…", { button: "Stop it", action: () => restart(!answered()) });
    },
  };
  // In a form's address + is a space, which would turn the formula x+y into the product x y.
  const link = Object.fromEntries(new URLSearchParams(query?.replaceAll("+", "%2B")));
  if (page === "course") return void (front = mountCourse(root, host, link));
  const mine = (front = mount(root, host));
  listen(root, mine.post);
  if (!ready) {
    // The picture drawn ahead of time is of the defaults, so it must not pass for anything else.
    if (query) root.classList.add("stale"), (root.inert = true);
    if (drawFirst) mine.show(await (await fetch(`first/${page}.json`)).json());
    performance.mark("first picture");
  }
  mine.post({ link, kept: store.read(page) }); // the first of these starts the downloads, which would hold that up
}

// Only once Python has loaded, so that nothing is fetched twice at the same time.
function keepOffline() {
  const workers = navigator.serviceWorker; // there is none on plain http, except on localhost
  if (!workers) return;
  let installed = workers.controller;
  workers.oncontrollerchange = () => {
    const onclick = () => (writeAddress(), location.reload());
    if (installed) Object.assign(byId("copy"), { textContent: "New version: reload", onclick });
    installed = true;
  };
  workers.register("offline.js").then((it) => it.update()).catch(() => {}); // such as when offline
}

byId("copy").hidden = !navigator.clipboard;
byId("copy").onclick = async ({ target }) => {
  writeAddress();
  await navigator.clipboard.writeText(location.href);
  target.textContent = "Copied";
  setTimeout(() => (target.textContent = "Copy link"), 1500);
};
// A page's keys work before anything on it has been clicked.
addEventListener("keydown", (event) => {
  if (event.target !== document.body) return;
  const copy = new KeyboardEvent("keydown", event);
  if (!byId("page").firstChild.dispatchEvent(copy)) event.preventDefault();
});
store.addEventListener("change", () => (front.follow(store.read(name)), showEditor(byId("page"))));
store.addEventListener("refused", () => status("This browser cannot keep your work: copy it before you leave."));
addEventListener("hashchange", () => open());
startWorker();
open();
