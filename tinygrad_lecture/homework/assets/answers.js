// Keeps what is typed across a reload, and saves it as the file to hand in.
const form = document.querySelector(".hand-in");
const { problem, student, file } = form.dataset;
const boxes = [...document.querySelectorAll("fieldset input")];
const key = `tinygrad-lecture ${problem}`;

function tell(prefix = "") {
  const empty = boxes.filter((box) => !box.value.trim()).length;
  form.querySelector("output").value = `${prefix}${empty} of ${boxes.length} boxes are empty.`;
}

function rows(question) {
  const entries = [...question.elements].map((box) => box.value);
  const table = [];
  while (entries.length) table.push(entries.splice(0, Number(question.dataset.columns)));
  return table;
}

// A browser may refuse storage to a file. The sheet then works without it.
try {
  JSON.parse(localStorage.getItem(key))?.forEach((text, k) => (boxes[k].value = text));
} catch {}
addEventListener("input", () => {
  tell();
  try {
    localStorage.setItem(key, JSON.stringify(boxes.map((box) => box.value)));
  } catch {}
});

form.querySelector("button").addEventListener("click", () => {
  const questions = [...document.querySelectorAll("fieldset")];
  const answers = Object.fromEntries(questions.map((question) => [question.name, rows(question)]));
  const content = { format: 1, student, problem, saved: new Date().toISOString(), answers };
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([JSON.stringify(content)], { type: "application/json" }));
  link.download = file;
  link.click();
  tell(`Hand in ${file}, from your downloads. `);
});
tell();
