import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.record.models import Attention, case
from tests.show.text.test_error_signals import scalar_rnn
from tinygrad_lecture import MLP


def curves(figure, panel=0):
    return [line.get_ydata() for line in figure.axes[panel].lines]


def test_a_gradient_vanishes_through_ten_sigmoid_layers():
    run = MLP(2, [8] * 10 + [1], "sigmoid", seed=0).backprop([1, -1], 1)
    z, delta, gradient = curves(figure := run.plot())
    assert_allclose(gradient, [np.sqrt(np.mean(layer.grad_W**2)) for layer in run.layers])
    assert delta[0] < 1e-5 * delta[-1] and z.min() > 0.1
    assert figure.axes[0].get_yscale() == "log" and figure.png()


def test_a_steady_gradient_looks_steady():
    low, high = MLP.from_weights([[[1.1]]] * 5).backprop([1], 0).plot().axes[0].get_ylim()
    assert low < 0.1 and high > 10


def test_a_gradient_fades_through_time():
    run = scalar_rnn().backprop([[8, 0, 0, 0], [8, 0, 0, 0]], [0, 0])
    assert_allclose(curves(run.plot())[1], [0.5, 1, 2, 4])
    assert_allclose(curves(run["cell"].plot())[1], [0.5, 1, 2, 4])
    assert len(curves(run.plot("layer"))[1]) == 2


def test_a_panel_for_each_layer_that_is_reused():
    assert len(Attention().backprop([[1, 2, 3]], [0]).plot().axes) == 3
    model, X, T = case("examples of different lengths", examples=6)
    run = model.backprop(X, T)
    assert len(curves(run.plot())[0]) == max(use.number for use in run.uses)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("weight", "x", "shown"), [(-1, 1, "0"), (1, 0, "0"), (1e200, 1, "inf")])
def test_what_a_log_scale_cannot_hold_is_written(weight, x, shown):
    figure = MLP.from_weights([[[weight]], [[weight]]]).backprop([x], 0).plot()
    assert shown in [text.get_text() for text in figure.axes[0].texts] and figure.png()


def test_a_wrong_option_is_named():
    with pytest.raises(ValueError, match='by is "layer" or "use"'):
        MLP(1, [1]).backprop([1], 0).plot("unit")
