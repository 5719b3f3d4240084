import numpy as np
import pytest

from tests.show.text.models import LSTM
from tinygrad_lecture import MLP
from tinygrad_lecture.lecture import worked_example


def test_by_layer_the_stages_go_forward_and_then_back():
    stepper = worked_example().backprop([1, -1], 1).steps()
    assert [(step.stage, step.l) for step in stepper] == [
        *(("forward", l) for l in (2, 3, 4)),
        *(("error", l) for l in (4, 3, 2)),
        *(("gradient", l) for l in (4, 3, 2)),
    ]
    np.testing.assert_allclose(stepper[0].result, [0.5, 0, 1])
    np.testing.assert_allclose(stepper[5].result, [-0.16, 0, 0.02])
    np.testing.assert_allclose(stepper[7].result, [[-0.06, 0, -0.12], [0.04, 0, 0.08]])


def test_by_unit_each_stage_visits_each_unit_once():
    stepper = MLP(2, [4, 1, 3], seed=0).backprop([1, 2], [0, 0, 0]).steps("unit", lr=1)
    assert [step.index for step in stepper] == list(range(32))
    assert len({(step.stage, step.l, *step.units) for step in stepper}) == 32
    assert stepper.step() is stepper[0]


def test_the_update_is_shown_but_not_made():
    net = worked_example()
    updates = [s.result for s in net.backprop([1, -1], 1).steps(lr=0.1) if s.stage == "update"]
    np.testing.assert_allclose(updates[0], [[1.21, -0.795]])
    assert net.weights()[0][2].tolist() == [[1.2, -0.8]]


@pytest.mark.parametrize(
    ("options", "error"),
    [({"by": "neuron"}, ValueError), ({"lr": -1}, ValueError), ({"lr": "0.1"}, TypeError)],
)
def test_a_wrong_option_is_named(options, error):
    with pytest.raises(error, match=next(iter(options))):
        worked_example().backprop([1, -1], 1).steps(**options)


@pytest.mark.parametrize("by", ["layer", "unit"])
def test_each_operation_between_layers_has_one_step_each_way_in_an_order_that_works(by):
    run = LSTM().backprop([[1, 2]], [1])
    stepper = run.steps(by)
    between = [v for block in run.blocks() if block.kind == "operations" for v in block.nodes]
    forward, error = (
        [v for step in stepper if step.stage == stage for v in step.nodes]
        for stage in ("forward", "error")
    )
    assert len(forward) == len(between) == 20 and error == forward[::-1]
    assert all(set(v.inputs).isdisjoint(forward[k:]) for k, v in enumerate(forward))
    last = [step for step in stepper if step.stage == "forward" and step.nodes][-1]
    assert [v.label for v in last.nodes] == ["h₁", "h₂"]
    assert last.result.tolist() == run["out"].inputs[0].tolist()
