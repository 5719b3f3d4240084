// The one front end, for the site and for notebooks. It shows the HTML that Python sends and
// reports what the user does. The events and frames are described in ../page.py.

const TYPED = "textarea, input:not([type])";
const PATIENCE = 2000; // milliseconds without an answer, after which the host says so

// `host.send(event)` must lead to one call of `receive(frame)`. `host.waiting(yes)` and
// `host.shown(frame, unanswered)` are optional. So are `host.keep(key, text)` and `host.kept(key)`,
// which store the text of each box that has `data-keep`, under that name or else its `data-set`.
export function mount(root, host) {
  const queue = [];
  let sent = null, playing = false, rested = true, stopped = false, alarm;

  function post(event) {
    // A slider that moves faster than Python answers sends only where it has got to.
    const last = queue.at(-1);
    const repeats = ["hover", "kept"].some((kind) => event[kind] && last?.[kind]);
    if (repeats || (event.set && last?.set === event.set)) queue.pop();
    queue.push(event);
    pump();
  }

  function pump() {
    if (sent || stopped) return;
    if (!queue.length && playing && rested) {
      queue.push({ do: ["tick"] });
      rested = false; // a hidden tab gets no animation frames, so it does not play on
      requestAnimationFrame(() => ((rested = true), pump()));
    }
    if (!queue.length) return;
    sent = queue.shift();
    root.setAttribute("aria-busy", "true");
    alarm = setTimeout(() => host.waiting?.(true), PATIENCE);
    host.send(sent);
  }

  function receive(frame) {
    clearTimeout(alarm);
    host.waiting?.(false);
    root.removeAttribute("aria-busy");
    sent?.answered?.();
    sent = null;
    if (frame.download) download(frame.download);
    show(frame);
  }

  function show(frame) {
    playing = frame.playing;
    pump(); // Python works on the next frame while this one is drawn
    const fresh = document.createElement("template");
    fresh.innerHTML = frame.html;
    morphChildren(root, fresh.content);
    const unanswered = new Set([sent, ...queue].map((event) => event?.set));
    for (const input of root.querySelectorAll("[data-set]")) {
      if (!unanswered.has(input.dataset.set) && !input.matches(":focus.typing")) settle(input, kept(input));
    }
    root.querySelectorAll("canvas[data-pixels]").forEach(paint);
    host.shown?.(frame, unanswered);
    // What a click has opened must not stay out of sight.
    for (const part of root.querySelectorAll("[data-reveal]")) {
      if (!part.seen && root.matches(":focus-within")) part.scrollIntoView({ block: "nearest" });
      part.seen = true;
    }
  }

  const keptAs = ({ dataset }) => dataset.keep || dataset.set;
  const kept = (input) => ("keep" in input.dataset ? host.kept?.(keptAs(input)) : null);

  // The store has been changed from elsewhere. The boxes follow at once, and Python when it can.
  function follow(work) {
    for (const input of root.querySelectorAll("[data-set][data-keep]")) settle(input, kept(input));
    post({ kept: work });
  }

  // Resolves once Python has answered all that the user has done.
  function caughtUp() {
    root.querySelectorAll(".typing").forEach(report);
    return new Promise((resolve) => post({ do: ["tick"], answered: resolve }));
  }

  function report(input) {
    input.classList.remove("typing");
    const stop = input.dataset.stops?.split(" ")[input.value];
    const text = input.type === "checkbox" ? String(+input.checked) : (stop ?? input.value);
    post({ set: input.dataset.set, text });
  }

  function press(element, pointer) {
    root.querySelectorAll(".typing").forEach(report);
    const call = JSON.parse(element.dataset.do);
    if ("where" in element.dataset) {
      const box = element.getBoundingClientRect();
      call.push((pointer.x - box.left) / box.width, (box.bottom - pointer.y) / box.height);
    }
    post({ do: call });
  }

  function hover({ target, type, pointerType }) {
    const call = JSON.parse(target.closest("[data-hover]")?.dataset.hover ?? null);
    if (call && pointerType === "mouse") post({ hover: type === "pointerover" ? call : call.slice(0, 1) });
  }

  const listeners = {
    input({ target }) {
      if (!target.dataset.set) return;
      if ("keep" in target.dataset) host.keep?.(keptAs(target), target.value);
      if (target.matches(TYPED) && !("eager" in target.dataset)) target.classList.add("typing");
      else report(target);
    },
    focusout({ target }) {
      if (target.matches(".typing")) report(target);
    },
    click(event) {
      const element = event.target.closest("[data-do]");
      if (!element) return;
      // Where Space plays and pauses, it must not press what the mouse last clicked.
      if (event.detail && root.querySelector('[data-key=" "]')) root.focus({ preventScroll: true });
      press(element, event);
    },
    pointerover: hover,
    pointerout: hover,
    keydown(event) {
      const { target, key } = event;
      if (event.altKey || event.shiftKey) return;
      const name = (event.ctrlKey || event.metaKey ? "Control+" : "") + key;
      const activates = name === "Enter" || name === " ";
      const taken = target.matches("input, textarea, select") ? !name.startsWith("Control+")
        : activates && target.matches("button, summary, a");
      if (name === "Enter" && target.matches("input.typing")) report(target);
      const shortcut = activates && target.matches("[role=button]") ? target
        : !taken && root.querySelector(`[data-key="${CSS.escape(name)}"]:not(:disabled)`);
      if (shortcut) {
        event.preventDefault();
        press(shortcut);
      }
    },
  };
  root.classList.add("tgl-live");
  root.tabIndex = -1; // a click anywhere inside gives it the keyboard
  for (const [type, listener] of Object.entries(listeners)) root.addEventListener(type, listener);

  return { post, receive, show, follow, caughtUp, stop: () => ((stopped = true), clearTimeout(alarm)) };
}

// Change the page in place, so that the focus, a drag and scrolling all carry on.
function morphChildren(old, fresh) {
  const control = (node) => node.getAttribute?.("data-set");
  let present = old.firstChild, node = fresh.firstChild;
  while (present || node) {
    const nextPresent = present?.nextSibling, nextNode = node?.nextSibling;
    if (!present) old.append(node);
    else if (!node) present.remove();
    else if (present.nodeName !== node.nodeName || control(present) !== control(node)) {
      present.replaceWith(node);
    } else if (!present.isEqualNode(node)) morph(present, node);
    (present = nextPresent), (node = nextNode);
  }
}

function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) return void (old.nodeValue = fresh.nodeValue);
  // These two are the user's doing, which Python does not know of.
  if (old.matches(".typing")) fresh.classList.add("typing");
  if (old.nodeName === "DETAILS") fresh.open = old.open;
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const name of fresh.getAttributeNames()) {
    const value = fresh.getAttribute(name);
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  if (!old.hasAttribute("data-own")) morphChildren(old, fresh); // the host fills those
}

// A control shows the user's own text, or else the value that Python is using and not one it refused.
function settle(input, kept) {
  if (input.type === "checkbox") return void (input.checked = input.defaultChecked);
  const value = kept ?? input.defaultValue ?? input.querySelector("[selected]").value;
  if (input.value !== value) input.value = value;
}

function paint(canvas) {
  const { pixels } = canvas.dataset;
  if (canvas.painted === pixels) return;
  canvas.painted = pixels;
  const text = atob(pixels), image = new ImageData(canvas.width, canvas.height), { data } = image;
  for (let k = 0; k < text.length; k++) data[k] = text.charCodeAt(k);
  canvas.getContext("2d").putImageData(image, 0, 0);
}

export function download({ name, text }) {
  const href = URL.createObjectURL(new Blob([text]));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
