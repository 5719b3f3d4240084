// Starts the players of a notebook or a saved page, and keeps their step over a reload.

async function unzip(packed) {
  const bytes = Uint8Array.from(atob(packed), (c) => c.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

const address = {
  read: () => location.hash.slice(1),
  write: (text) => history.replaceState(null, "", `#${text}`),
};

// A notebook's address is not ours. Only the first player with these contents takes up the step,
// so that a cell which is run again starts afresh.
function tabStorage(name) {
  const started = (globalThis.tglStarted ??= new Set()), again = started.has(name);
  started.add(name);
  return { read: () => (again ? "" : sessionStorage[name]), write: (text) => (sessionStorage[name] = text) };
}

// A sandboxed frame has neither storage nor a history of its own.
function ifAllowed(action) {
  try { return action(); } catch { return undefined; }
}

// marimo puts an output in a frame of a fixed height, which would cut the caption off.
function fitFrame(holder) {
  const height = Math.ceil(holder.getBoundingClientRect().bottom + scrollY) + 10;
  if (height > frameElement.clientHeight) frameElement.style.height = `${height}px`;
}

async function start(holder) {
  holder.dataset.ready = "";
  let settings = JSON.parse(holder.querySelector(".tgl-settings").textContent);
  const ownPage = holder.parentNode.matches?.(".tgl-page"), element = ownPage ? holder.parentNode : holder;
  if (typeof settings === "string") settings = await unzip(settings);
  const memory = ownPage ? address : tabStorage(`tgl-player-${holder.dataset.digest}`);
  const recall = () => {
    const kept = new URLSearchParams(ifAllowed(memory.read));
    return { step: kept.get("step") ?? undefined, quiz: kept.has("quiz") ? kept.get("quiz") !== "off" : settings.quiz };
  };
  const heading = element.querySelector("h1"), player = mount(element, settings, recall());
  if (heading) element.prepend(heading);
  element.addEventListener("tgl-step", ({ detail }) =>
    ifAllowed(() => memory.write(`step=${detail.step}${detail.quiz ? "&quiz" : settings.quiz ? "&quiz=off" : ""}`)));
  if (ownPage) addEventListener("hashchange", () => player.go(recall().step ?? player.step, recall().quiz));
  else if (frameElement && holder.parentNode === document.body) new ResizeObserver(() => fitFrame(holder)).observe(holder);
}

// No ids: the same player may be on a page twice.
const page = document.currentScript?.getRootNode() ?? document;
for (const holder of page.querySelectorAll(".tgl-holder:not([data-ready]):has(.tgl-settings)")) start(holder);
