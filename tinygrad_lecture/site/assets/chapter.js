// One chapter: its text and cells, the order in which they run, and the notebook to download.
import { Cell, button, element, saved, startPlayers } from "./cell.js";
import { download, mount } from "./front.js";
import { store } from "./store.js";

const FROM_AN_OLD_VERSION = "The cell that you edited has changed since. Here is your version of it.";
const STOPPED = '<pre class="wrong error">This cell did not finish, and Python was started again.</pre>';

export class Chapter {
  cells = new Map(); // by key
  blocks = []; // each of the notebook's cells, with an element that holds the visitor's cells after it
  demos = [];
  turn = Promise.resolve(); // one run at a time

  // `book` has the `contents`, `drawProgress()`, and `ask(event)`, which gives Python's frame.
  constructor(book, number, notebook) {
    Object.assign(this, { book, number, notebook, drawProgress: book.drawProgress });
    this.element = element("article", "chapter");
    for (const original of notebook.cells) {
      const text = element("div", "prose"), added = element("div");
      if (original.key) this.makeCell(original.key, { after: original.id, order: 0 }, original);
      else text.innerHTML = original.html;
      this.element.append(this.cells.get(original.key)?.element ?? text, added);
      this.blocks.push({ original, added });
    }
    this.element.append(
      element("p", "credit", notebook.credit ?? ""),
      element("p", "chapter-tools",
        button("Run all", () => this.runAll()),
        button("Download as a notebook", () => download({ name: notebook.file, text: this.asNotebook() }))),
    );
    this.follow();
  }

  makeCell(key, place, original) {
    const cell = new Cell(this, key, { chapter: this.number, ...place }, original);
    this.cells.set(key, cell);
    return cell;
  }

  inOrder(within = this.element) {
    const byElement = new Map([...this.cells.values()].map((cell) => [cell.element, cell]));
    return [...within.querySelectorAll(".cell:not(.removed)")].map((it) => byElement.get(it));
  }

  // Shows the store's work. Work with no cell in the book is shown as a cell of the visitor's own.
  follow() {
    const { contents } = this.book, inTheBook = new Set(contents.flatMap((entry) => entry.cells));
    for (const key of Object.keys(store.read("course"))) {
      const work = saved(key);
      if (!work || inTheBook.has(key) || this.cells.has(key)) continue;
      const home = contents.find((entry) => entry.number === work.chapter) ?? contents.at(-1);
      if (home.number === this.number) this.insert(key, work);
    }
    for (const cell of this.cells.values()) cell.follow();
  }

  insert(key, { after, order }) {
    const cell = this.makeCell(key, { after, order });
    const { added } = this.blocks.find(({ original }) => original.id === after) ?? this.blocks.at(-1);
    if (key.startsWith("cell-")) cell.element.prepend(element("p", "credit", FROM_AN_OLD_VERSION));
    added.insertBefore(cell.element, this.inOrder(added).find((it) => it.place.order > order)?.element ?? null);
    return cell;
  }

  addAfter({ place: { after, order } }) {
    const later = [...this.cells.values()].filter(({ place }) => place.after === after && place.order > order);
    const next = Math.min(order + 2, ...later.map(({ place }) => place.order));
    const cell = this.insert(`own-${Math.random().toString(36).slice(2)}`, { after, order: (order + next) / 2 });
    cell.save({ source: "" });
    cell.editor.then((editor) => editor.focus());
    cell.element.scrollIntoView({ block: "nearest" });
  }

  moveOnFrom(cell) {
    const cells = this.inOrder();
    cells[cells.indexOf(cell) + 1]?.editor.then((editor) => editor.focus());
    cell.element.scrollIntoView({ block: "nearest" });
  }

  // Runs the cells above that have not run as they now stand, and then this one.
  run(wanted) {
    wanted.setDoing("Waiting for Python…");
    this.turn = this.turn.then(async () => {
      await this.book.opened;
      const cells = this.inOrder(), above = cells.slice(0, Math.max(0, cells.indexOf(wanted)));
      for (const cell of above) {
        if (cell.ran === cell.source) continue;
        wanted.setDoing("Running the cells above…");
        await this.runAlone(cell);
      }
      await this.runAlone(wanted);
      const cause = wanted.failed && above.find((cell) => cell.failed);
      if (cause) wanted.output.append(button("A cell above has an error too: show it", () => cause.element.scrollIntoView()));
      // The code may have changed a demo, as `playground.set(…)` does.
      for (const { front } of this.liveDemos()) front.post({ do: ["tick"] });
    });
  }

  runAll() {
    this.forgetRuns();
    this.run(this.inOrder().at(-1));
  }

  // A cell that had to be stopped is still skipped.
  forgetRuns() {
    for (const cell of this.cells.values()) if (!cell.stopped) cell.ran = null;
  }

  async runAlone(cell) {
    const { source } = cell;
    cell.setDoing("Running…");
    this.running = { cell, source };
    const { output, right } = await this.book.ask({ run: source });
    this.running = null;
    Object.assign(cell, { ran: source, stopped: false });
    cell.setDoing(null);
    cell.show(output, source);
    if (cell.original?.exercise && cell.source === source) cell.save({ source, right });
    for (const root of cell.output.querySelectorAll("[data-demo]")) this.startDemo(root);
  }

  startDemo(root) {
    const demo = Number(root.dataset.demo);
    const send = async (event) => front.receive((await this.book.ask({ demo, event })).demo);
    const front = mount(root, { send });
    this.demos.push({ root, front });
  }

  liveDemos() {
    for (const { root, front } of this.demos) if (!this.element.contains(root)) front.stop();
    return (this.demos = this.demos.filter(({ root }) => this.element.contains(root)));
  }

  // The visitor has left, or has stopped Python. No answer that is awaited will come.
  pause() {
    this.turn = Promise.resolve();
    for (const cell of this.cells.values()) cell.setDoing(null);
    for (const { front, root } of this.demos) front.stop(), root.removeAttribute("aria-busy");
  }

  // If this Python is not the one that ran the cells, they have not run. One that is starting is null.
  resume(session) {
    const demos = this.liveDemos().splice(0), isNew = session !== this.session;
    for (const { root } of demos) {
      const copy = root.cloneNode(true); // without the listeners of the front end that was stopped
      root.replaceWith(copy);
      if (isNew) Object.assign(copy, { inert: true }).before(element("p", "credit", "Run this cell to start the demo again."));
      else this.startDemo(copy), this.demos.at(-1).front.post({ do: ["tick"] });
    }
    if (isNew) {
      this.forgetRuns();
      const { cell, source } = this.running ?? {};
      if (cell) Object.assign(cell, { ran: source, stopped: true }).show(STOPPED, source);
    }
    Object.assign(this, { session, running: null });
  }

  shown() {
    startPlayers(this.element);
  }

  asNotebook() {
    const code = (id, metadata, source) => ({ cell_type: "code", id, metadata, source, execution_count: null, outputs: [] });
    const cells = this.blocks.flatMap(({ original: { cell_type, id, metadata, source, key }, added }) => [
      key ? code(id, metadata, this.cells.get(key).source) : { cell_type, id, metadata, source },
      ...this.inOrder(added).map((cell) => code(cell.key, {}, cell.source)),
    ]);
    const { metadata, nbformat, nbformat_minor } = this.notebook;
    return JSON.stringify({ cells, metadata, nbformat, nbformat_minor }, null, 1);
  }
}
