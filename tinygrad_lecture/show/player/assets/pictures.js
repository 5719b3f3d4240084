// The player's pictures: their marks, their connections and the room for them.

const html = (source) => Object.assign(document.createElement("template"), { innerHTML: source }).content;

// A picture whose marks come and go with the steps. `Group.shows` in marks.py has the same rule.
function timed(source) {
  const svg = html(source).firstChild;
  // Browsers tell a screen reader even the text that is not displayed, which a quiz must hide.
  svg.setAttribute("aria-hidden", true);
  for (const side of ["width", "height"]) svg.style[side] = `calc(${svg.getAttribute(side)} * var(--unit))`;
  widenEdges(svg);
  const marks = [...svg.querySelectorAll("[data-when]")].map((mark) => {
    const [from, until = Infinity] = mark.dataset.when.split(" ").map(Number);
    return { mark, from, until, role: mark.getAttribute("class") };
  });
  return {
    source,
    svg,
    lit: (position) => marks.find(({ from, role }) => role === "focus" && from === position)?.mark.firstChild,
    show(position, asking) {
      for (const { mark, from, until, role } of marks) {
        const at = position - (asking && role === "answer");
        const visible = from <= at && at < until;
        if (visible) mark.removeAttribute("display");
        else if (!mark.hasAttribute("display")) mark.setAttribute("display", "none"); // or it is laid out again
      }
    },
  };
}

// Lets a thin line be pointed at from some way off. The narrower reaches lie on top, so the nearest wins.
function widenEdges(svg) {
  const edges = [...svg.querySelectorAll(".edge[data-name]")];
  for (const px of [28, 12, 4]) {
    for (const edge of edges) {
      const reach = edges[0].insertAdjacentElement("beforebegin", edge.querySelector("path").cloneNode());
      reach.classList.add("tgl-reach");
      reach.style.strokeWidth = px;
      reach.dataset.name = edge.dataset.name;
    }
  }
}

// How much height a player in a notebook or a page can take and still be seen whole.
function heightInView(root) {
  // A frame round a notebook's output grows with its content, so its height says nothing.
  if (window !== window.top) return Math.max(440, Math.min(570, screen.availHeight - 260));
  root.style.minHeight = "9999px"; // now only a box that scrolls is shorter than the window
  let height = innerHeight;
  for (let box = root.parentElement; box && box !== document.body; box = box.parentElement) {
    if (/auto|scroll/.test(getComputedStyle(box).overflowY)) height = Math.min(height, box.clientHeight);
  }
  root.style.minHeight = "";
  return Math.max(360, height - 16);
}
