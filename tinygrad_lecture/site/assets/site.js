// The site around the front end: the menu, the address and the worker.
import { mountCourse } from "./course.js";
import { showEditor } from "./editor.js";
import { download, mount } from "./front.js";
import { listen, showPlayer } from "./pages.js";
import { store } from "./store.js";

const PAGES = $PAGES;
const byId = (id) => document.getElementById(id);
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
const workers = navigator.serviceWorker; // there is none on plain http, except on localhost
const addresses = {}; // where each page was left
let worker, ready, front, name, asked = 0, playing = false, writing, seen;

function status(text, { progress, button, action } = {}) {
  const [words, bar, press] = byId("status").children;
  byId("status").hidden = !text;
  words.textContent = text ?? "";
  Object.assign(bar, { hidden: progress === undefined, value: progress ?? 0 });
  Object.assign(press, { hidden: !button, textContent: button ?? "", onclick: action });
}

// Unlike the status, this stays until it is closed or the page changes.
function tell(text) {
  byId("notice").hidden = !text;
  byId("notice").firstChild.textContent = text ?? "";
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
  worker.terminate(); // or the downloads that go on would put their progress over this message
  front.stop();
  keepOffline(); // a newer version may be what is missing
  status(`Python stopped: ${reason}`, { button: "Start again", action: () => restart() });
}

function restart(afresh) {
  // If the link itself is what takes so long, following it again would not help.
  if (afresh) history.replaceState(null, "", `#${name}`);
  else writeAddress();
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
  // Browsers limit how often the address may change, and list each one in their history.
  if (playing !== frame.playing) writeAddress();
  playing = frame.playing;
  writing ??= setTimeout(writeAddress, playing ? 3000 : 350);
}

function writeAddress() {
  clearTimeout(writing);
  writing = undefined;
  // A link that has just been followed, and is not open yet, must not be written over.
  if (document.body.dataset.ready !== name || location.hash !== seen) return;
  history.replaceState(history.state, "", addresses[name]);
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
  byId("begin").hidden = !byId("begin").parentNode.classList.toggle("front", name === Object.keys(PAGES)[0]);
  document.title = `${title} · tinygrad_lecture`;
}

async function open(drawFirst = true) {
  const [wanted, query] = (seen = location.hash).slice(1).split(/\?(.*)/s);
  const page = (name = Object.hasOwn(PAGES, wanted) ? wanted : Object.keys(PAGES)[0]);
  delete document.body.dataset.ready;
  drawMenu();
  tell();
  front?.stop();
  asked++; // an answer to the page before is no longer wanted
  const root = document.createElement("div");
  if (!drawFirst) root.append(...(byId("page").firstChild?.childNodes ?? []));
  byId("page").replaceChildren(root);
  const answered = () => document.body.dataset.ready === page;
  const host = {
    starting: !ready,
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
    if (drawFirst) await fetch(`first/${page}.json`).then((it) => it.json()).then(mine.show, () => {}); // Python draws it too
    performance.mark("first picture");
  }
  mine.post({ link, kept: store.read(page) }); // the first of these starts the downloads, which would hold that up
}

// Only once Python has loaded, so that nothing is fetched twice at the same time.
function keepOffline() {
  workers?.register("offline.js").then((it) => it.update()).catch(() => {}); // such as when offline
}

// The browser looks for a new version by itself too, and may find it while Python is loading.
let installed = workers?.controller;
workers?.addEventListener("controllerchange", () => {
  byId("update").hidden = !installed;
  installed = true;
});
byId("update").onclick = () => (writeAddress(), location.reload());

async function linkToScreen() {
  if (document.body.dataset.ready === name) await Promise.race([front.caughtUp(), pause(2000)]);
  writeAddress();
  return new Blob([location.href], { type: "text/plain" });
}

byId("copy").hidden = !globalThis.ClipboardItem;
byId("copy").onclick = async ({ target }) => {
  try {
    // Safari lets a click copy only at once, so it is handed a promise of the text.
    await navigator.clipboard.write([new ClipboardItem({ "text/plain": linkToScreen() })]);
  } catch {
    return tell("This browser would not copy the link. Copy it from the address bar.");
  }
  if (Object.values(store.read(name)).some(Boolean)) {
    tell("The link holds this page's settings. Your answers, code and pasted tables are not in it.");
  }
  target.textContent = "Copied";
  await pause(1500);
  target.textContent = "Copy link";
};

byId("notice").lastChild.onclick = () => tell();
byId("save").onclick = () => download(store.asFile());
byId("load").onclick = () => byId("file").click();
byId("file").onchange = async ({ target }) => {
  const replace = (count) => confirm(`The file differs from your work here in ${count} place${count > 1 ? "s" : ""}. Use the file there too?`);
  try {
    store.loadFile(await target.files[0].text(), replace);
    tell("Your work has been loaded.");
  } catch (error) {
    tell(error.message);
  }
  target.value = ""; // so that the same file can be chosen again
};
// A page's keys work before anything on it has been clicked.
addEventListener("keydown", (event) => {
  if (event.target !== document.body) return;
  const copy = new KeyboardEvent("keydown", event);
  if (!byId("page").firstChild.dispatchEvent(copy)) event.preventDefault();
});
store.addEventListener("change", () => (front.follow(store.read(name)), showEditor(byId("page"))));
store.addEventListener("refused", () => tell("This browser cannot keep your work. Press “Download my work”, at the foot of the page, before you leave."));
addEventListener("hashchange", () => open());
startWorker();
open();
