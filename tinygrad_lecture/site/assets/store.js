// The one store of a visitor's work: texts by page and key, in the browser's localStorage.
// Each text is written alone, as it is typed, so two tabs never overwrite each other's.

const SITE = `tinygrad-lecture ${new URL(".", location).pathname} `; // other sites may share the origin
const FORMAT = "tinygrad_lecture.work";
const refused = new Map(); // what the browser would not store lasts as long as the tab

// It sends "refused" when a text could not be stored, and "change" when another tab has written.
export const store = Object.assign(new EventTarget(), { get, read, write, asFile, loadFile });

function get(page, key) {
  const name = `${SITE}${page} ${key}`;
  try {
    return refused.has(name) ? refused.get(name) : localStorage.getItem(name);
  } catch {
    return null;
  }
}

// All of one page's work, as { key: text }.
function read(page) {
  return everything()[page] ?? {};
}

// A text of null removes the key.
function write(page, key, text) {
  const name = `${SITE}${page} ${key}`;
  try {
    text === null ? localStorage.removeItem(name) : localStorage.setItem(name, text);
    refused.delete(name);
  } catch {
    refused.set(name, text);
    store.dispatchEvent(new Event("refused"));
  }
}

function everything() {
  let stored = [];
  try {
    stored = Object.entries(localStorage);
  } catch {} // a browser may forbid even reading
  const work = Object.create(null);
  for (const [name, text] of new Map([...stored, ...refused])) {
    if (!name.startsWith(SITE) || text === null) continue;
    const [page, key] = name.slice(SITE.length).split(/ (.*)/s);
    (work[page] ??= {})[key] = text;
  }
  return work;
}

function asFile() {
  return { name: "my-work.json", text: JSON.stringify({ format: FORMAT, version: 1, work: everything() }, null, 1) };
}

// Adds a file's work. Where the browser has another text, `replace(count)` says which is kept.
function loadFile(text, replace) {
  let entries;
  try {
    const { format, version, work } = JSON.parse(text);
    if (format === FORMAT && version === 1) {
      entries = Object.keys(work).flatMap((page) => Object.entries(work[page]).map((entry) => [page, ...entry]));
    }
  } catch {} // it is not JSON, or not of this shape
  if (!entries?.every(([, , saved]) => typeof saved === "string")) {
    throw new Error("That is not a file from “Download my work”, so nothing was loaded.");
  }
  const clashes = entries.filter(([page, key, saved]) => (get(page, key) ?? saved) !== saved);
  const skipped = new Set(clashes.length && !replace(clashes.length) ? clashes : []);
  for (const entry of entries) if (!skipped.has(entry)) write(...entry);
  store.dispatchEvent(new Event("change"));
}

addEventListener("storage", ({ key }) => key?.startsWith(SITE) && store.dispatchEvent(new Event("change")));
