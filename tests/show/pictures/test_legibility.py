"""Pictures as Chromium draws them on a 1920 × 1080 slide."""

import pytest

from tests.browser import chromium, page  # noqa: F401
from tests.record.models import RNN, ResidualMLP, ResNet
from tests.show.pictures.reading import after_backward, awkward, baydin, random_run, worked_run
from tests.show.pictures.transformers import LSTM, OneHead, Transformer, spelling_loss
from tinygrad_lecture import MLP, draw, steps
from tinygrad_lecture.lecture.charts.forward_pass import next_layer

# A line's box runs from the top of its capitals to just under its baseline.
MEASURE = """() => {
  const svg = document.querySelector("svg"), view = svg.viewBox.baseVal;
  const zoom = Math.min(1920 / view.width, 1080 / view.height);
  const frame = svg.getBoundingClientRect();
  const size = (element) => parseFloat(getComputedStyle(element).fontSize);
  const lines = [...svg.querySelectorAll("text")].map((text) => {
    const { left, right } = text.getBoundingClientRect();
    const base = text.getScreenCTM().f + text.y.baseVal[0].value;
    return { text: text.textContent, left, right, top: base - 0.8 * size(text), bottom: base + 4 };
  });
  const overlaps = lines.flatMap((a, k) => lines.slice(0, k).filter((b) =>
    Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1
    && a.top < b.bottom && b.top < a.bottom
  ).map((b) => [a.text, b.text]));
  const spilt = [...svg.querySelectorAll(".node text, .edge text")].filter((text) => {
    const box = text.closest(".node, .edge").querySelector("rect").getBoundingClientRect();
    const { left, right } = text.getBoundingClientRect();
    return left < box.left - 4 || right > box.right;
  }).map((text) => text.textContent);
  const smallest = (selector) => zoom * Math.min(...[...svg.querySelectorAll(selector)].map(size));
  return {
    faults: [...overlaps, ...spilt, ...lines.filter((a) =>
      a.left < frame.left || a.right > frame.right
      || a.top < frame.top || a.bottom > frame.bottom)],
    text: smallest("text"), index: smallest("text, tspan"),
  };
}"""

ON_A_SLIDE = {
    "worked example": lambda: draw(worked_run()),
    "highlight": lambda: draw(worked_run().connection(1, 1, 2), notation="primer"),
    "weights": lambda: draw(MLP(3, [5, 3], seed=0)),
    "1-1-1": lambda: draw(random_run([1, 1, 1])),
    "2-4-4-1": lambda: draw(random_run([2, 4, 4, 1])),
    "3-5-3": lambda: draw(random_run([3, 5, 3], output="softmax", activation="tanh")),
    "deep": lambda: draw(random_run([2, 3, 3, 3, 3, 1], activation="sigmoid")),
    "ten sigmoid layers": lambda: draw(random_run([2, *[8] * 10, 1], activation="sigmoid")),
    "next layer": lambda: next_layer(3, 4, net=MLP(2, [4, 4, 4], "tanh", seed=0)),
    "2-8-8-1": lambda: draw(random_run([2, 8, 8, 1])),
    "2-16-16-1 batch": lambda: draw(random_run([2, 16, 16, 1], 100)),
    "64-32-10": lambda: draw(random_run([64, 32, 10], output="softmax")),
    "784-40-10": lambda: draw(random_run([784, 40, 10], output="softmax")),
    "small batch": lambda: draw(random_run([2, 3, 2, 1], 3)),
    "large batch": lambda: draw(random_run([2, 4, 1], 50, output="sigmoid")),
    "formula": lambda: draw(after_backward(baydin())),
    "network's graph": lambda: draw(after_backward(worked_run().root)),
    "unit": lambda: draw(worked_run().unit(3, 2)),
    "folded": lambda: draw(after_backward(random_run([2, 16, 16, 1], 20).root)),
    "graph step": lambda: draw(steps(worked_run().root)[5]),
    **{f"stage {k}": lambda k=k: draw(worked_run().steps(lr=0.1)[k]) for k in (1, 5, 7, 11)},
    "an RNN over four steps": lambda: draw(RNN().backprop([1, -0.5, 0.3, 0.8], 1)),
    "an RNN over fifty": lambda: draw(RNN(8).backprop([1, -0.5] * 25, 1)),
    "a step through time": lambda: draw(RNN().backprop([1, -0.5, 0.3, 0.8], 1).steps()[8]),
    "an LSTM": lambda: draw(LSTM().backprop([[1, 0.5, -1]], [1])),
    **{
        f"an LSTM's step {k}": lambda k=k: draw(LSTM().backprop([[1, 0.5, -1]], [1]).steps()[k])
        for k in (5, 10, 24, -1)
    },
    "one use": lambda: draw(RNN().backprop([1, -0.5], 1)["cell"], use=2),
    "residual blocks": lambda: draw(ResNet(norm=True).backprop([1, -1, 0.5, 2], 1)),
    "a residual MLP": lambda: draw(ResidualMLP()),
    "one head": lambda: draw(OneHead(4).backprop([[[1, 0, -1, 2]] * 3], [[1, 0, 1]])),
    "four heads": lambda: draw(Transformer(8).backprop([range(8)], [range(8)], loss=spelling_loss)),
    "large stage": lambda: draw(random_run([64, 32, 10], output="softmax").steps("unit")[60]),
}
SCROLLED = {
    "labels": lambda: draw(after_backward(awkward())),
    "batch's graph": lambda: draw(after_backward(random_run([2, 4, 4, 1], 4).root)),
    "many figures": lambda: draw(random_run([2, 3, 1]), digits=17),
    "very deep": lambda: draw(random_run([4] * 20 + [1], 2)),
}


@pytest.mark.parametrize(
    "style",
    ["", "<style>text { font-family: 'DejaVu Sans' }</style>"],
    ids=["our fonts", "the wider font of a bare Linux"],
)
def test_every_kind_is_legible_and_no_label_covers_another(page, style):  # noqa: F811
    def measure(picture):
        page.set_content(style + picture.svg)
        return page.evaluate(MEASURE)

    measured = {name: measure(make()) for name, make in (ON_A_SLIDE | SCROLLED).items()}
    assert {name: found["faults"] for name, found in measured.items() if found["faults"]} == {}
    assert {
        name: measured[name]["text"] for name in ON_A_SLIDE if measured[name]["text"] < 14
    } == {}
    assert measured["worked example"]["index"] >= 14


@pytest.mark.parametrize("fault", ['x="20" y="20"', 'x="9000" y="20"'])
def test_the_measure_itself_notices_a_fault(page, fault):  # noqa: F811
    extra = f'<text x="20" y="20">one</text><text {fault}>two</text></svg>'
    page.set_content(draw(baydin()).svg.replace("</svg>", extra))
    assert page.evaluate(MEASURE)["faults"]
