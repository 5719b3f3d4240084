// One cell of a chapter: its editor, its buttons, its output, and its entry in the store.
import { mountEditor } from "./editor.js";
import { store } from "./store.js";

const NOT_RUN = '<p class="credit">You have changed this cell. Run it to see its output.</p>';

// What is saved of a cell is { source, right, chapter, after, order }. The last three place a
// cell that is not in the book: in that chapter, after the notebook's cell with that id.
export function saved(key) {
  try {
    const work = JSON.parse(store.get("course", key));
    return typeof work?.source === "string" ? work : null;
  } catch {
    return null;
  }
}

export function element(name, className = "", ...children) {
  const made = Object.assign(document.createElement(name), { className });
  made.append(...children);
  return made;
}

export const button = (label, onclick, className) => Object.assign(element("button", className, label), { onclick });

export class Cell {
  ran = null; // the code as this Python last ran it
  stopped = false; // it never finished, so it runs again only when it is asked to

  // `original` is the book's cell, if this is one. `chapter` does what involves other cells.
  constructor(chapter, key, place, original) {
    Object.assign(this, { key, place, original });
    this.source = this.shownFor = saved(key)?.source ?? original?.source ?? "";
    this.code = element("div", "code", element("pre", "", this.source));
    this.output = element("div", "output");
    this.output.setAttribute("aria-live", "polite");
    // The book's output is that of the book's code. Under an answer, it would say "to do".
    if (original?.html) this.output.innerHTML = this.source === original.source ? original.html : NOT_RUN;
    this.state = element("span", "state");
    this.run = button("Run", () => chapter.run(this), "run");
    this.run.title = "Ctrl+Enter. Shift+Enter also moves on to the next cell.";
    this.back = button(original ? "Put back" : "Remove", () => this.putBack());
    this.undo = button("Undo", () => this.takeUpAgain());
    const add = button("Add a cell", () => chapter.addAfter(this));
    const tools = element("div", "cell-tools", this.run, this.state, this.undo, this.back, add);
    this.element = element("section", "cell", element("div", "input", this.code, tools), this.output);
    this.element.classList.toggle("exercise", Boolean(original?.exercise));
    this.changed = () => chapter.drawProgress();
    this.code.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || !(event.shiftKey || event.ctrlKey || event.metaKey)) return;
      event.preventDefault();
      chapter.run(this);
      if (event.shiftKey) chapter.moveOnFrom(this);
    });
    this.editor = mountEditor(this.code, {
      label: original?.exercise ? "Exercise" : "Code",
      text: () => this.source,
      changed: (source) => this.save({ source }),
    });
    this.follow();
  }

  // Shows what the store has, which another tab may have changed.
  follow() {
    const work = saved(this.key), edited = work && work.source !== this.original?.source;
    this.source = work?.source ?? this.original?.source ?? "";
    this.editor.then((editor) => editor.refresh());
    if (work) this.discarded = null;
    this.back.hidden = !edited;
    this.undo.hidden = !this.discarded;
    this.element.classList.toggle("removed", !work && !this.original);
    this.element.classList.toggle("right", Boolean(work?.right));
    this.output.classList.toggle("outdated", this.source !== this.shownFor);
    this.state.textContent = this.doing ?? (work?.right ? "✓ You got this right" : "");
  }

  save(work) {
    const untouched = !work || (work.source === this.original?.source && !work.right);
    store.write("course", this.key, untouched ? null : JSON.stringify({ ...this.place, ...work }));
    this.follow();
    this.changed();
  }

  // One press must not lose work, so the work can be had again.
  putBack() {
    this.discarded = saved(this.key);
    this.save(null);
    if (this.original) this.show(this.original.html, this.original.source);
    this.undo.focus();
  }

  takeUpAgain() {
    this.save(this.discarded);
    this.back.focus();
  }

  setDoing(doing) {
    this.doing = doing;
    this.element.toggleAttribute("aria-busy", Boolean(doing));
    this.follow();
  }

  // Shows the output of the code `source`.
  show(html, source) {
    this.output.innerHTML = html;
    this.shownFor = source;
    this.editor.then((editor) => editor.markLine(this.output.querySelector("[data-line]")?.dataset.line));
    startPlayers(this.output);
    this.follow();
  }

  get failed() {
    return this.stopped || Boolean(this.output.querySelector(".error"));
  }
}

// As in a notebook, the player's script starts each player on the page that has not been started.
export function startPlayers(within) {
  if (!within.querySelector(".tgl-holder:not([data-ready]) .tgl-settings")) return;
  const script = Object.assign(document.createElement("script"), { src: "start-players.js" });
  script.onload = () => script.remove();
  document.body.append(script);
}
