// The player. docs/player.md describes `tglPlayer.mount`, by which a page embeds it.
// `position` counts steps from 0 with the start at -1; a page is told the step as shown, one more.

const PAUSE = 1500; // milliseconds a step, while playing
const SMALLEST = 12 / 16; // pixels to a picture's unit, in which text is 16 high

function mount(element, firstSettings, options = {}) {
  const root = document.createElement("div");
  root.className = "tgl-player tex2jax_ignore mathjax_ignore";
  root.innerHTML = `<style>${STYLE}</style>${CONTROLS}`;
  root.tabIndex = 0;
  root.setAttribute("role", "group");
  root.setAttribute("aria-label", "Backpropagation player");
  element.replaceChildren(root);
  const part = (name) => root.querySelector(`.tgl-${name}`);
  const [stage, frame, pane, caption, slider, quiz, menu] =
    ["stage", "picture", "close-up", "caption", "slider", "quiz", "connections"].map(part);
  const status = root.querySelector("[role=status]"), ownPage = element.matches(".tgl-page");

  let settings, last, layout, fitted, lowest, overview, closeUp, connections;
  let position = options.step === undefined ? firstSettings.position : options.step - 1;
  let revealed = false, expanded = false, timer = null, hovered = null, picked = null, clicked = null;
  const asking = () => quiz.checked && !revealed && position >= 0;
  const tell = (type, detail) => root.dispatchEvent(new CustomEvent(type, { detail, bubbles: true, composed: true }));

  // Layout

  // The wide layout wherever it can be read, and else the tall one, as large as the space allows.
  function arrange() {
    const filled = ownPage || root.matches(":fullscreen");
    const given = typeof options.height === "function" ? options.height() : options.height;
    const width = root.clientWidth - 20, height = filled ? innerHeight : (given ?? heightInView(root));
    if (width <= 0 || fitted === `${width} ${height}`) return; // hidden, or as it was
    fitted = `${width} ${height}`;
    const around = parseFloat(getComputedStyle(element).fontSize) - 1; // the text of the page it is in
    const text = Math.max(14, filled ? Math.min(height / 50, width / 70) : around);
    root.style.fontSize = `${text}px`;

    const { wide, tall } = settings.layouts, room = height - stage.offsetTop - 8;
    layout = wide.width * SMALLEST <= width && width > 0.85 * Math.min(room, innerHeight) ? wide : tall;
    const largest = filled ? 2.2 : text / 13;
    const unit = Math.min(width / layout.width, Math.max(SMALLEST, Math.min(room / layout.height, largest)));
    lowest = stage.offsetTop + Math.max(room, unit * layout.height); // on a tiny screen the page scrolls
    // An overview that scrolls takes any height that is to spare.
    const above = Math.min(layout.whole.height, layout.overview.height + Math.max(0, room / unit - layout.height));
    const lengths = { unit: 1, gap: settings.gap, above, beside: layout.closeUp.width, below: layout.closeUp.height };
    for (const [name, length] of Object.entries(lengths)) stage.style.setProperty(`--${name}`, `${length * unit}px`);
    const scrolls = above < layout.whole.height || width < layout.whole.width * unit - 1;
    if (frame.classList.toggle("tgl-scrolls", scrolls)) frame.tabIndex = 0;
    else frame.removeAttribute("tabindex");
    pane.hidden = !layout.closeUps.length;
    stage.classList.toggle("tgl-alone", pane.hidden);
    stage.classList.toggle("tgl-tall", layout === tall);
    show();
    follow();
  }

  const darken = () => root.classList.toggle("tgl-dark", parseInt(getComputedStyle(root).color.slice(4)) > 128);

  // Showing a step

  function show() {
    slider.value = position + 1;
    slider.ariaValueText = html(settings.captions[position - settings.first]).firstChild.textContent;
    part("count").textContent = `${position + 1} / ${settings.count}`;
    part("play").textContent = timer ? "Pause" : "Play";
    // A button that is truly disabled would drop the focus, and the keys with it.
    part("previous").ariaDisabled = position === settings.first;
    part("next").ariaDisabled = position === last && !asking();
    part("reveal").ariaDisabled = !asking();
    if (!layout) return;
    overview = showPicture(frame, layout.overviews, overview);
    closeUp = showPicture(pane, layout.closeUps, closeUp);
    showCaption();
    showTip();
  }

  function showPicture(place, shots, before) {
    const source = settings.pictures[shots.find(([from, until]) => from <= position && position < until)?.[2]];
    const picture = source && (source === before?.source ? before : timed(source));
    picture?.show(position, asking());
    if (picture !== before) place.replaceChildren(picture?.svg ?? "");
    return picture;
  }

  function showCaption() {
    const source = settings.captions[position - settings.first]; // escaped when it was written
    const state = [source, asking(), expanded, fitted].join();
    if (caption.state === state) return; // or a screen reader would say it again
    caption.state = state;
    const content = html(source), rows = [...content.querySelectorAll(".tl-row")];
    if (asking()) {
      for (const secret of content.querySelectorAll(".tl-secret")) secret.remove();
      for (const answer of content.querySelectorAll("b")) answer.textContent = "?";
    }
    caption.replaceChildren(content);
    const more = Object.assign(document.createElement("button"), { type: "button", className: "tgl-more" });
    more.onclick = () => ((expanded = true), root.focus({ preventScroll: true }), show());
    const overflows = () => caption.offsetTop + caption.offsetHeight > lowest + 1;
    // What does not fit goes behind the button: the last rows first, then remarks, then the sentences.
    const remarks = rows[0]?.querySelectorAll("[data-remark]") ?? [];
    const spare = [...caption.querySelectorAll(":scope > div:not(.tl-row)"), ...remarks, ...rows.slice(1)];
    for (let count = 1; spare.length && !expanded && overflows(); count++) {
      spare.pop().hidden = true;
      more.textContent = `Show ${count} more row${count > 1 ? "s" : ""}`;
      (rows.at(-1) ?? caption.lastChild).after(more);
    }
  }

  function showTip() {
    const name = hovered ?? picked, { tip = "", known = -1 } = connections.get(name) ?? {};
    for (const edge of frame.querySelectorAll(".edge")) edge.classList.toggle("tgl-pointed", edge.dataset.name === name);
    const text = tip && quiz.checked && known > position - asking() ? `${name}: the quiz has not reached it yet.` : tip;
    if (status.textContent !== text) status.textContent = text;
    part("tip").classList.toggle("tgl-telling", text !== "");
    menu.value = connections.has(picked) ? picked : "";
  }

  // Brings what is lit to the middle. The start looks at where the first step will be.
  function follow() {
    const ring = frame.matches(".tgl-scrolls") && overview?.lit(Math.max(position, 0));
    if (!ring) return;
    overview.show(Math.max(position, 0), asking());
    const view = frame.getBoundingClientRect(), { x, y, width, height } = ring.getBoundingClientRect();
    frame.scrollBy(x - view.x + (width - view.width) / 2, y - view.y + (height - view.height) / 2);
    overview.show(position, asking());
  }

  // Moving

  function go(index) {
    const wanted = Math.max(settings.first, Math.min(last, Number.isNaN(index) ? -1 : Math.trunc(index)));
    if (wanted !== position) revealed = expanded = false;
    position = wanted;
    show();
    follow();
  }

  const moved = () => tell("tgl-step", { step: position + 1, quiz: quiz.checked });
  const move = (index) => {
    const before = position;
    go(index);
    if (position !== before) moved();
  };
  const reveal = () => ((revealed = true), show());
  const next = () => (asking() ? reveal() : move(position + 1));
  const pause = () => (clearInterval(timer), (timer = null));

  function play() {
    if (timer) return pause(), show();
    timer = setInterval(tick, PAUSE);
    if (position === last && !asking()) move(settings.first);
    else if (asking()) show(); // the room gets its pause to think
    else tick();
  }

  function tick() {
    next();
    if ((position === last && !asking()) || !root.isConnected) pause(), show();
  }

  function pick(name) {
    picked = connections.has(name) ? name : null;
    showTip();
    const place = connections.get(picked)?.place;
    tell("tgl-pick", { connection: place?.length ? place : null, name: picked });
  }

  // Input

  const byHand = (action) => () => (pause(), action());
  const previous = byHand(() => move(position - 1));
  const keys = {
    ArrowLeft: previous, PageUp: previous, ArrowRight: byHand(next), PageDown: byHand(next),
    Home: byHand(() => move(settings.first)), End: byHand(() => move(last)), " ": play,
    Escape: () => pick(null),
  };
  // Space presses a control that Tab reached, but after a click it is for Play.
  root.onpointerdown = ({ target }) => (clicked = target.closest("label")?.control ?? target.closest("button, input"));
  (ownPage ? document : root).addEventListener("keydown", (event) => {
    const { key, target } = event;
    // A notebook keeps its keys for saving and running, but a stray letter must not change its cells.
    if (event.altKey || event.ctrlKey || event.metaKey || (event.shiftKey && key === "Enter")) return;
    if (key !== "Escape" || picked) event.stopPropagation();
    if (key === "Tab") clicked = null;
    if (key === " " && target === clicked) root.focus({ preventScroll: true });
    else if (key === " " && target.matches("button, select, .tgl-quiz")) return;
    if (!keys[key] || (key === "Escape" && !picked)) return;
    event.preventDefault();
    keys[key]();
  });
  part("previous").onclick = previous;
  part("next").onclick = byHand(next);
  part("play").onclick = play;
  part("reveal").onclick = reveal;
  part("full").hidden = !document.fullscreenEnabled;
  part("full").onclick = () => (root.matches(":fullscreen") ? document.exitFullscreen() : root.requestFullscreen());
  slider.oninput = byHand(() => move(slider.valueAsNumber - 1));
  quiz.onchange = () => ((revealed = false), show(), moved());

  menu.onchange = () => ((hovered = null), pick(menu.value));

  const nameAt = (target) => target.closest("[data-name]")?.dataset.name ?? null;
  const hover = (name) => name === hovered || ((hovered = name), showTip());
  frame.onpointerover = (event) => event.pointerType === "touch" || hover(nameAt(event.target));
  frame.onpointerleave = () => hover(null);
  frame.onclick = ({ target }) => (nameAt(target) || picked) && pick(nameAt(target));

  function load(given) {
    settings = given;
    last = settings.first + settings.captions.length - 1;
    Object.assign(slider, { min: settings.first + 1, max: last + 1 });
    part("count").style.minWidth = `${2 * String(settings.count).length + 2}ch`;
    frame.ariaLabel = settings.description;
    connections = new Map(settings.connections.map(([name, tip, known, place]) => [name, { tip, known, place }]));
    menu.replaceChildren(new Option("Connection", ""), ...[...connections.keys()].map((name) => new Option(name, name)));
    if (settings.moreConnections) menu.add(Object.assign(new Option("For more, use run.connection(…)"), { disabled: true }));
    menu.hidden = part("pointing").hidden = !connections.size;
    part("longest").textContent = settings.connections.reduce((a, [, tip]) => (tip.length > a.length ? tip : a), "");
    layout = fitted = hovered = null;
    go(position);
    arrange();
  }

  // A few of the steps, ahead of the rest. The same network keeps its layout. `load` must follow.
  function preview(given) {
    const { first } = settings, layouts = { ...given.layouts };
    const caption = (_, k) => given.captions[k + first - given.first] ?? settings.captions[k] ?? given.captions[0];
    const captions = Array.from({ length: given.count - first }, caption);
    for (const [name, { overviews, closeUps }] of Object.entries(layouts)) {
      if (given.description === settings.description) layouts[name] = { ...settings.layouts[name], overviews, closeUps };
    }
    load({ ...given, first, captions, layouts });
  }

  quiz.checked = options.quiz ?? firstSettings.quiz;
  darken();
  load(firstSettings);
  const gone = new AbortController();
  const refit = () => (root.parentNode === element ? requestAnimationFrame(() => (darken(), arrange())) : gone.abort());
  new ResizeObserver(refit).observe(part("bar"));
  addEventListener("resize", refit, { signal: gone.signal });
  root.onfullscreenchange = refit;
  root.ontransitionend = darken;
  return {
    load,
    preview,
    go(step, asked = quiz.checked) {
      if (asked !== quiz.checked) (quiz.checked = asked), (revealed = false);
      go(step - 1);
    },
    pick(connection) {
      picked = [...connections].find(([, { place }]) => connection && `${place}` === `${connection}`)?.[0] ?? null;
      showTip();
    },
    get step() { return position + 1; },
  };
}

globalThis.tglPlayer = { mount };
