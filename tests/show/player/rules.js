// What must hold at every step on every screen. Gives the faults, each with its step.
() => {
  const root = document.querySelector(".tgl-player"), faults = new Set();
  const all = (query, within = root) => [...within.querySelectorAll(query)].filter((e) => e.getClientRects().length);
  const box = (element) => element.getBoundingClientRect();
  const inside = (a, b) => a.left > b.left - 1.5 && a.top > b.top - 1.5 && a.right < b.right + 1.5 && a.bottom < b.bottom + 1.5;
  const overlap = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1.5 && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 1.5;
  const screen = new DOMRect(0, 0, innerWidth, innerHeight);
  const slider = root.querySelector(".tgl-slider"), last = Number(slider.max);
  const go = (value) => Object.assign(slider, { value }).dispatchEvent(new Event("input"));
  const onShow = (element) => inside(box(element), screen) && inside(box(element), box(element.closest(".tgl-stage > *")));
  const step = () => slider.valueAsNumber;
  const rule = (holds, what) => holds || faults.add(`${what}, at step ${step()}`);
  const places = () => JSON.stringify([...all(".tgl-bar > *, .tgl-picture, .tgl-close-up").map(box), box(all(".tgl-caption")[0]).top]);

  go(0);
  const atFirst = places();
  const visits = Math.min(last, 12); // a long one, in part
  for (let visit = 0; visit <= visits; visit++) {
    go(Math.round((visit * last) / (visits || 1)));
    const { scrollWidth, scrollHeight } = document.documentElement, panes = all(".tgl-stage > *");
    rule(scrollWidth <= innerWidth && scrollHeight <= innerHeight, "the page scrolls");
    rule(places() === atFirst, "the layout moved");
    rule(panes.every((a, k) => panes.slice(0, k).every((b) => !overlap(box(a), box(b)))), "panes overlap");
    rule(all(".tgl-caption *").every(onShow), "the caption is cut off");
    rule(!root.querySelector(".tl-row[hidden]") || all(".tgl-more").length, "rows are hidden without a word");
    for (const svg of all(".tgl-stage svg")) {
      rule(svg.closest(".tgl-scrolls") || onShow(svg), "a picture is cut off");
      rule(16 * svg.getScreenCTM().a > 11.9, "text is under 12 pixels");
      if (visit % 4) continue; // this one is slow, and little changes from step to step
      for (const text of all("text", svg)) rule(inside(box(text), box(svg)), `"${text.textContent}" is clipped`);
    }
    rule(all(".tgl-picture text").length, "the picture has no text");
    const lit = all(".tgl-picture .focus:not([display]) rect");
    rule(!lit.length || lit.some(onShow), "what is lit is out of view");
    rule(step() === 0 || lit.length || all(".tgl-close-up svg").length || all(".tl-row").length, "nothing shows the step");
    // In a graph, a card out of view has its number in the working.
    const repeated = all(".tgl-caption b").map((text) => text.textContent);
    const changed = all(`.tgl-picture .answer:is([data-when="${step() - 1}"], [data-when^="${step() - 1} "]) text`);
    for (const text of changed.filter((text) => /^(grad|so far) /.test(text.textContent))) {
      rule(onShow(text) || repeated.includes(text.textContent.split(" ").at(-1)) || all(".tgl-more").length, "a card that changes is out of view");
    }
  }
  return [...faults].slice(0, 3);
}
