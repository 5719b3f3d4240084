// What the pages in ../pages need beyond the front end: the player.
import "./player.js";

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
  root.addEventListener("keydown", (event) => {
    const { target, key } = event;
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    if (target === root || (key.startsWith("Arrow") && target.matches(".row > button"))) {
      const player = root.querySelector(".player:not([inert]) > *");
      const copy = new KeyboardEvent("keydown", { key, cancelable: true });
      if (player && !player.dispatchEvent(copy)) event.preventDefault();
    }
  });
}
