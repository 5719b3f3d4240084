// Keeps what is typed, flags what the marker could not read, and saves the file to hand in.
const form = document.querySelector(".hand-in");
const output = form.querySelector("output");
const { problem, student, file, number, blanks } = JSON.parse(form.dataset.sheet);
const boxes = [...document.querySelectorAll("fieldset input")];
const key = `tinygrad-lecture ${problem}`;

const isBlank = (box) => blanks.includes(box.value.trim());
const isUnreadable = (box) => !isBlank(box) && !new RegExp(number).test(box.value);

// The box that is being typed in is spared, since "1/" is on its way to "1/2".
function report(typing, prefix = "") {
  const flagged = boxes.filter((box) => box !== typing && isUnreadable(box));
  for (const box of boxes) box.setAttribute("aria-invalid", flagged.includes(box));
  const texts = flagged.map((box) => `“${box.value}”`).join(", ");
  const warning = texts && `The marker cannot read ${texts}. Type one number in each red box. `;
  const empty = `${boxes.filter(isBlank).length} of ${boxes.length} boxes are empty.`;
  output.value = prefix + warning + empty;
}

// Each box has a key of its own, so that one tab never writes over the other boxes of another.
// Sheets of version 0.2.0 kept one list for all the boxes.
// A browser may refuse storage to a file. The sheet then works without it.
function restore() {
  try {
    const list = JSON.parse(localStorage.getItem(key)) ?? [];
    boxes.forEach((box, k) => (box.value = localStorage.getItem(`${key} ${k}`) ?? list[k] ?? box.value));
  } catch {}
  report();
}

function rows(question) {
  const entries = [...question.elements].map((box) => box.value);
  const table = [];
  while (entries.length) table.push(entries.splice(0, Number(question.dataset.columns)));
  return table;
}

function save() {
  const questions = [...document.querySelectorAll("fieldset")];
  const answers = Object.fromEntries(questions.map((question) => [question.name, rows(question)]));
  const content = { format: 1, student, problem, saved: new Date().toISOString(), answers };
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([JSON.stringify(content)], { type: "application/json" }));
  link.download = file;
  link.click();
  report(null, `Hand in ${file}, from your downloads. `);
}

boxes.forEach((box, k) => {
  box.addEventListener("change", () => report());
  box.addEventListener("input", () => {
    report(box);
    try {
      localStorage.setItem(`${key} ${k}`, box.value);
    } catch {}
  });
});
form.querySelector("button").addEventListener("click", () => {
  report();
  const unreadable = boxes.find(isUnreadable);
  if (unreadable && !confirm(`${output.value} Do you want to save anyway?`)) unreadable.focus();
  else save();
});
addEventListener("storage", restore);
restore();
