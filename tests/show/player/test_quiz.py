"""A quiz gives nothing away, in what is seen or in what a screen reader is told."""

import re

import numpy as np
import pytest

from tests.show.player.opening import opened, resize
from tests.show.steppers import formula, leaf, model, network
from tinygrad_lecture import MLP, Value, steps

# Goes through the quiz, and gives all that can be read at each question and at each answer.
READ = """() => {
  const root = document.querySelector(".tgl-player"), seen = [];
  const menu = root.querySelector("select");
  const next = () => root.querySelector(".tgl-next").click();
  const shown = (query) => [...root.querySelectorAll(query)].filter(e => e.getClientRects().length);
  const read = () => [
    ...shown("text").map((e) => e.textContent),
    root.querySelector(".tgl-caption").innerText,
    ...shown("*").flatMap((e) => [e.ariaLabel, e.ariaValueText, e.getAttribute("title")]),
    ...[...root.querySelectorAll("title")].map((e) => e.textContent),
    ...[...menu.options].slice(1, 40).map(({ value }) => {
      Object.assign(menu, { value }).dispatchEvent(new Event("change"));
      return root.querySelector("[role=status]").textContent;
    }),
  ].join(" ");
  while (root.querySelector(".tgl-next").ariaDisabled === "false") {
    next();
    const question = read();
    next();
    seen.push([question, read()]);
  }
  return seen;
}"""


def numbers(text):
    """Each number with a point and two figures or more, and how many it has."""
    found = re.findall(r"(\d+\.\d+)(e-?\d+)?", text.replace("−", "-"))
    sized = {(float(a + b), len(a.replace(".", "").lstrip("0"))) for a, b in found}
    return {(x, figures) for x, figures in sized if figures > 1}


def among(text, values):
    """The numbers of `text` that are one of `values`, rounded, whatever the sign."""
    read, values = numbers(text), np.abs(values)
    rounded = {n: {float(f"{x:.{n}g}") for x in values} for n in {n for _, n in read}}
    return {x for x, figures in read if x in rounded[figures]}


def check(frames, given, results):
    assert len(frames) == len(results)
    for k, (question, answer) in enumerate(frames):
        known, hidden = np.concatenate([given, *results[:k]]), np.concatenate(results[k:])
        assert among(question, hidden) - among(question, known) == set(), f"step {k + 1}"
        if not set(np.abs(results[k])) <= {0, 1}:
            assert among(answer, results[k]), f"step {k + 1} never shows its answer"


RUNS = {
    "2-3-2-1": lambda: network([2, 3, 2, 1], activation="tanh").steps("unit", lr=0.5),
    "4-5-3 on three": lambda: network([4, 5, 3], 3, "tanh", "softmax").steps("unit"),
    "heat maps": lambda: MLP(2, [16, 16, 1], seed=0).backprop([0.5, -1], 1).steps(),
    "recurrent": lambda: model("recurrent").steps("unit"),
    "skips": lambda: model("skips").steps(),
}


@pytest.mark.parametrize("screen", [(1920, 1080), (390, 664)])
@pytest.mark.parametrize("name", RUNS)
def test_no_result_of_a_network_can_be_read_before_its_reveal(page, tmp_path, name, screen):
    stepper = RUNS[name]()
    run, results = stepper.run, [np.ravel(step.result) for step in stepper]
    given = [np.ravel(x) for part in run.parts.values() for x in (part.W, part.b)]
    given += [np.ravel(run.targets), np.ravel(next(iter(run.parts.values())).inputs[:1])]
    last = stepper.schedule.start("error") - 1
    results[last] = np.append(results[last], run.loss)
    resize(page, *screen)
    opened(page, tmp_path, stepper, quiz=True, digits=7)
    check(page.evaluate(READ), np.concatenate(given), results)


def test_no_gradient_of_a_graph_can_be_read_before_its_reveal(page, tmp_path):
    stepper = steps(formula(9))
    flows = [flow for step in stepper for flow in step.flows]
    given = [x for flow in flows for x in (flow.local, flow.target.data)]
    results = [[x for flow in step.flows for x in (flow.amount, flow.total)] for step in stepper]
    check(opened(page, tmp_path, stepper, quiz=True, digits=7).evaluate(READ), given, results)


def test_no_value_can_be_read_before_it_is_evaluated(page, tmp_path):
    stepper = steps(formula(9))
    nodes = [step.node for step in stepper][::-1]
    given = [x.data for node in nodes for x in node.inputs if not x.inputs]
    opened(page, tmp_path, stepper, quiz=True, digits=7, evaluate=True)
    check(page.evaluate(READ)[:9], given, [[node.data] for node in nodes])


def test_no_tangent_can_be_read_before_its_reveal(page, tmp_path):
    stepper = steps(y := formula(9), wrt=leaf(y, "x"))
    flows = [flow for step in steps(y) for flow in step.flows]
    given = [x for flow in flows for x in (flow.local, flow.target.data)]
    results = [[step.flows[-1].total] for step in stepper]
    check(opened(page, tmp_path, stepper, quiz=True, digits=7).evaluate(READ), given, results)


def told(page):
    """All that the browser tells a screen reader."""
    nodes = page.context.new_cdp_session(page).send("Accessibility.getFullAXTree")["nodes"]
    return " ".join(str(node.get("name", {}).get("value")) for node in nodes)


@pytest.mark.parametrize("name", ["2-3-2-1", "recurrent"])
def test_a_screen_reader_is_told_no_result_before_its_reveal(page, tmp_path, name):
    stepper = RUNS[name]()
    step = next(step for step in stepper if step.stage == "error")
    later = np.concatenate([np.ravel(s.result) for s in stepper[step.index :]])
    opened(page, tmp_path, stepper, step=step.index + 1, quiz=True, digits=7)
    assert among(told(page), later) == set()
    page.keyboard.press("ArrowRight")
    assert among(told(page), np.ravel(step.result))


def test_an_address_entered_in_an_open_tab_switches_the_quiz_on_and_off(page, tmp_path):
    opened(page, tmp_path, RUNS["2-3-2-1"](), step=10)
    for address, asks in ("step=10&quiz", True), ("step=11", False), ("step=9&quiz", True):
        page.evaluate("text => location.hash = text", address)
        page.get_by_label("Quiz").and_(
            page.locator(":checked" if asks else ":not(:checked)")
        ).wait_for()
        assert ("?" in page.locator(".tgl-caption").inner_text()) is asks
    assert page.locator(".tgl-count").inner_text().startswith("9 /")


def test_the_colour_key_waits_for_the_reveal(page, tmp_path):
    opened(page, tmp_path, RUNS["heat maps"](), step=3, quiz=True)
    key = page.locator(".tgl-close-up text", has_text="values:")
    assert not key.is_visible()
    page.keyboard.press("ArrowRight")
    assert key.is_visible()


def test_an_edge_takes_the_width_of_its_gradient_only_at_its_step(page, tmp_path):
    opened(page, tmp_path, steps(formula(6)), step=1, quiz=True, edges="gradients")
    coloured = page.locator(".edge path:is([stroke='#0072b2'], [stroke='#d55e00'])")
    count = "all => all.filter(path => path.getClientRects().length).length"
    assert coloured.evaluate_all(count) == 0
    page.keyboard.press("ArrowRight")
    assert coloured.evaluate_all(count) == 1
    page.keyboard.press("End")
    page.keyboard.press("ArrowRight")
    assert coloured.evaluate_all(count) == 10


def test_a_reused_variable_keeps_its_sum_so_far_and_the_new_sum_is_asked(page, tmp_path):
    x = Value(3, "x")
    opened(page, tmp_path, steps(x * 5 + x * 7), step=3, quiz=True)
    cards = page.locator(".tgl-picture text:visible")
    assert "so far 7" in cards.all_text_contents()
    assert "= 7 + 1 × 5 = ?" in " ".join(page.locator(".tgl-caption").inner_text().split())
    page.keyboard.press("ArrowRight")
    assert {"so far 7", "grad 12"} & set(cards.all_text_contents()) == {"grad 12"}


def test_the_still_of_a_quiz_is_its_question():
    stepper = steps(Value(1234, "x") * Value(5678, "y") * 2)
    stepper.goto(1)
    still, printed = (
        stepper.player(quiz=True)._repr_html_(),
        stepper.player(quiz=True)._repr_latex_(),
    )
    assert "2468" in stepper.player()._repr_latex_()
    assert "2468" not in still.split("<script")[0] + printed
