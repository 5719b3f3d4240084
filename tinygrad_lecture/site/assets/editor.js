// The editor of the chapters and of the engine page. It is prism-code-editor, loaded on first use.

let library;

async function load() {
  const paths = ["index", "extensions/commands/index", "languages/python", "prism/languages/python"];
  const [core, commands] = await Promise.all(paths.map((path) => import(`./runtime/editor/${path}.js`)));
  return { ...core, ...commands };
}

// Fills `place`. `changed(text)` hears of each edit, and `text()` says what the editor should hold.
export async function mountEditor(place, { label, text, changed }) {
  const { createEditor, editorCommands, editHistory, defaultKeymap } = await (library ??= load());
  // These two run the code. No bracket closes itself, since that surprises a beginner.
  const { "Mod+Enter": run, "8+Enter": runAndMoveOn, ...keys } = defaultKeymap;
  const options = { language: "python", value: text(), tabSize: 4, wordWrap: true };
  const editor = createEditor(null, options, editorCommands(keys, []), editHistory());
  place.replaceChildren(editor.container);
  editor.textarea.setAttribute("aria-label", label);
  const markLine = (number) => {
    [...editor.lines].forEach((line, k) => line.classList.toggle("faulty", k === Number(number) && k > 0));
  };
  editor.on("update", (typed) => {
    markLine(null);
    if (typed !== text()) changed(typed);
  });
  return {
    markLine,
    focus: () => editor.textarea.focus({ preventScroll: true }),
    refresh: () => editor.value !== text() && editor.setOptions({ value: text() }),
  };
}

// On a page, the editor stands in for the hidden text box beside it, which the front end looks after.
export async function showEditor(root) {
  const place = root.querySelector(".editor [data-own]"), box = root.querySelector(".editor [data-set]");
  if (!place) return;
  place.editor ??= mountEditor(place, {
    label: box.getAttribute("aria-label"),
    text: () => box.value,
    changed(text) {
      box.value = text;
      box.dispatchEvent(new Event("input", { bubbles: true }));
    },
  });
  const editor = await place.editor;
  editor.refresh();
  editor.markLine(root.querySelector(".results:not(.outdated) [data-line]")?.dataset.line);
}
