import gc
import html
import re
import weakref

import pytest

from tests.show.pictures.reading import LABELS, awkward, baydin, groups, texts, worked_run
from tinygrad_lecture import Value, binary_cross_entropy, draw, maximum, mean, steps


def test_the_table_has_baydins_partial_sums():
    table = steps(baydin()).table()
    sums = {name: [row["total"] for row in table if row["target"] == name] for name in ("x1", "x2")}
    assert sums == {"x1": [5, 5.5], "x2": pytest.approx([-0.283662185463, 1.71633781454])}
    assert [row["rule"] for row in table if row["target"] == "x1"] == ["x2", "1 / x1"]
    assert "note" not in table[0]


def test_a_step_gives_the_rule_the_product_and_the_running_sum():
    assert " ".join(repr(steps(baydin())[4]).split()) == (
        "Step 5 of 5: v₁ = log(x1) = 0.6931 Upstream ∂v₅/∂v₁ = 1. Each operand gets upstream × "
        "local. ∂v₅/∂x1 = sum so far + ∂v₅/∂v₁ × (1 / x1) = 5 + 1 × 0.5 = 5.5"
    )


def test_a_stepper_shows_its_current_step():
    stepper = steps(baydin())
    assert repr(stepper).startswith("Start: v₅ = 11.65")
    stepper.goto(2)
    assert (repr(stepper), stepper._repr_html_()) == (repr(stepper[2]), stepper[2]._repr_html_())
    assert "nothing to step through" in steps(Value(1))._repr_html_()


def test_gradients_are_blank_until_reached_and_partial_sums_say_so():
    def gradients(step):
        return [text for text in texts(draw(step)) if re.match("grad |so far ", text)]

    stepper = steps(baydin())
    assert gradients(stepper) == ["grad 1"]
    assert sorted(gradients(stepper[1])) == ["grad -1", "grad 1", "grad 1", "so far -0.2837"]
    assert {"grad 5.5", "grad 1.716"} <= set(gradients(stepper[4]))


def test_nodes_stay_where_they_are():
    for stepper in (steps(worked_run().root), worked_run().steps("unit", lr=0.1)):
        pictures = [draw(step) for step in stepper]
        places = {tuple(str(node[0].attrib) for node in groups(p, "node")) for p in pictures}
        assert len(places) == len({picture.width for picture in pictures}) == 1


def test_a_branch_not_taken_gets_nothing():
    x = Value(0, "x")
    stepper = steps(maximum(3 * x + 1, x.sqrt()))
    assert "gets nothing: not selected" in repr(stepper[0])
    assert "nan" not in "".join(map(repr, stepper))
    assert stepper.table()[-1]["total"] == 3


def test_a_probability_that_the_loss_reached_past_never_shows_a_false_zero():
    stepper = steps(binary_cross_entropy(Value(0, "a").sigmoid(), 1))
    assert "= -2." in repr(stepper[1])
    row = stepper.table()[-1]
    assert (row["upstream"], row["added"], row["total"]) == (-2, None, -0.5)


def test_a_wide_step_says_what_it_leaves_out():
    stepper = steps(mean([Value(k) for k in range(50)]))
    assert "mean of 50 inputs" in repr(stepper[0])
    assert "42 more operands" in repr(stepper[0])
    assert len(stepper.table()) == 50


def test_labels_are_shown_as_typed():
    stepper = steps(awkward())
    printed, page = "".join(map(repr, stepper)), "".join(s._repr_html_() for s in stepper)
    for label in LABELS:
        assert label in printed
        assert html.escape(label, quote=False).replace("₂", "<sub>2</sub>") in page
    assert "<script" not in page.replace("&lt;", "")


def test_showing_steps_changes_no_gradient_and_keeps_nothing_alive():
    stepper = steps(baydin())
    stepper[0]._repr_html_()
    assert {flow.target.grad for step in stepper for flow in step.flows} == {0}
    first = weakref.ref(stepper[0])
    del stepper
    gc.collect()
    assert first() is None
