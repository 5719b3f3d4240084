// What the pages in ../pages need beyond the front end: the player, and an editor's keys.
import "./player.js";

const INDENT = "    ";
const STILL = 150; // milliseconds without a change, after which a preview is made whole

// Brings the player up to date with a frame. Settings that are `unanswered` are the user's for now.
export function showPlayer(root, frame, unanswered, post) {
  const place = root.querySelector(".player");
  if (!place || !(frame.player ?? place.player)) return;
  const step = Number(place.dataset.step), quiz = "quiz" in place.dataset;
  clearTimeout(place.timer);
  if ("preview" in place.dataset) {
    if (frame.player) place.player.preview(frame.player);
    place.timer = setTimeout(() => root.ariaBusy || post({ do: ["complete"] }), STILL);
  } else if (frame.player && !place.player) {
    const height = () => roomFor(place);
    Object.assign(place, { quiz, player: tglPlayer.mount(place, frame.player, { step, quiz, height }) });
  } else if (frame.player) place.player.load(frame.player);
  if (!unanswered.has("quiz") && quiz !== place.quiz) place.player.go(place.player.step, (place.quiz = quiz));
  if (!unanswered.has("step") && place.player.step !== step) place.player.go(step);
  if (!unanswered.has("pick") && place.dataset.pick !== undefined) {
    place.player.pick(place.dataset.pick ? place.dataset.pick.split(",") : null);
  }
}

// The rest of the first screen, less what is kept below, unless the style sheet asks for more.
function roomFor(place) {
  const px = (name) => parseFloat(getComputedStyle(place).getPropertyValue(name));
  const rest = innerHeight - (place.getBoundingClientRect().top + scrollY) - px("--below");
  return Math.max(360, rest, Math.min(px("--least"), innerHeight - 16));
}

export function listen(root, post) {
  root.addEventListener("tgl-step", ({ target, detail: { step, quiz } }) => {
    const place = target.closest(".player");
    if (quiz !== place.quiz) post({ set: "quiz", text: String(+(place.quiz = quiz)) });
    post({ set: "step", text: String(step) });
  });
  root.addEventListener("tgl-pick", ({ target, detail: { connection } }) => {
    const wanted = "pick" in target.closest(".player").dataset;
    if (wanted) post({ set: "pick", text: String(connection ?? "") });
  });
  let leaving = false; // Escape lets the next Tab out of the editor
  root.addEventListener("keydown", (event) => {
    const { target, key } = event;
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    if (target.matches(".editor textarea")) {
      if (key === "Tab" && !leaving) event.preventDefault(), indent(target, event.shiftKey);
      if (key === "Enter") event.preventDefault(), breakLine(target);
      if (key !== "Shift") leaving = key === "Escape";
    } else if (target === root || (key.startsWith("Arrow") && target.matches(".row > button"))) {
      const player = root.querySelector(".player:not([inert]) > *");
      const copy = new KeyboardEvent("keydown", { key, cancelable: true });
      if (player && !player.dispatchEvent(copy)) event.preventDefault();
    }
  });
}

// Unlike setting the value, this can be undone, and counts as input.
const insert = (text) => document.execCommand("insertText", false, text);
const lineStart = ({ value, selectionStart }) => value.slice(0, selectionStart).lastIndexOf("\n") + 1;

function breakLine(editor) {
  const line = editor.value.slice(lineStart(editor), editor.selectionStart);
  insert(`\n${line.match(/^\s*/)[0]}${/^[^#]*:\s*(#.*)?$/.test(line) ? INDENT : ""}`);
}

function indent(editor, outwards) {
  const { value, selectionStart: from, selectionEnd: to } = editor, start = lineStart(editor);
  if (from === to && !outwards) return insert(INDENT);
  const lines = value.slice(start, to) + (from < to && value[to - 1] === "\n" ? "" : value.slice(to).match(/.*/)[0]);
  const moved = outwards ? lines.replace(/^( {1,4}|\t)/gm, "") : lines.replace(/^(?=.)/gm, INDENT);
  if (moved === lines) return;
  editor.setSelectionRange(start, start + lines.length);
  insert(moved);
  const caret = Math.max(start, from + moved.length - lines.length);
  editor.setSelectionRange(...(from === to ? [caret, caret] : [start, start + moved.length]));
}
