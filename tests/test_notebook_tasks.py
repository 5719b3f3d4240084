"""Whatever a notebook asks its reader to try gives what the text says.

Each test quotes its task, so it fails if the notebook no longer sets it.
"""

from pathlib import Path

import nbformat
import numpy as np
import pytest
from pytest import approx

from tinygrad_lecture import lecture

FOLDER = Path(__file__).parents[1] / "notebooks"


def cells_of(number):
    return nbformat.read(next(FOLDER.glob(f"{number:02}-*")), 4).cells


def says(number, *quotations):
    prose = "\n".join(cell.source for cell in cells_of(number))
    assert not [words for words in quotations if words not in prose]


def after_running(number, *starts, change=("", "")):
    """The variables left by a notebook's imports and the cells that start in these ways."""
    code, names = [cell.source for cell in cells_of(number) if cell.cell_type == "code"], {}
    exec(code[0], names)
    for start in starts:
        source = next(source for source in code if source.startswith(start))
        assert change[0] in source
        exec(source.replace(*change), names)
    return names


def demo_in(number, name):
    """A demo as the notebook opens it."""
    (call,) = (cell.source for cell in cells_of(number) if f"demos.{name}(" in cell.source)
    return eval(call, {"lecture": lecture})


def titles(demo, **settings):
    """The titles after moving some controls, which must be able to stop at these settings."""
    move(demo, **settings)
    return [panel.title for panel in demo.chart().panels]


def move(demo, **settings):
    for key, setting in settings.items():
        stops = getattr(demo.controls[key], "stops", None)
        assert stops is None or any(setting == approx(stop) for stop in stops), key
        demo.move(key, setting)


def press(demo, label):
    demo.press([button.label for button in demo._buttons].index(label))


def last_number(title):
    return float(title.split()[-1].replace("−", "-"))


def test_1_stepping_forwards_and_back(tmp_path):
    says(1, "`walk.back()` undoes one step", "`walk.reset()` undoes them all", "walk.save(")
    walk = after_running(1, "x1, x2 =")["walk"]
    first, second = str(walk.step()), str(walk.step())
    assert first.startswith("Step 1 of 5") and second.startswith("Step 2 of 5")
    walk.back()
    assert str(walk.step()) == second
    walk.reset()
    assert str(walk.step()) == first
    walk.save(tmp_path / "steps.html")
    assert "<script" in (tmp_path / "steps.html").read_text("utf-8")


def test_2_eight_fixed_bumps_lose_to_two_learned_ones():
    says(2, "Even eight fixed bumps have a larger loss than two learned ones")
    demo = demo_in(2, "adaptive_basis")
    assert last_number(titles(demo)[1]) < last_number(titles(demo, bumps=8)[0])


def test_3_the_next_layer_and_the_next_unit():
    says(3, "layer 2 is done for you", "**Next layer**", "**Next unit** writes out one row")
    demo = demo_in(3, "next_layer")
    assert (demo.settings["layer"], list(demo.settings["x"])) == (2, [1, -1])
    press(demo, "Next layer")
    assert demo.settings["layer"] == 3
    press(demo, "Next unit")
    assert (demo.settings["layer"], demo.settings["unit"]) == (3, 1)


def test_4_a_sum_in_place_of_the_mean():
    says(4, 'pass `reduction="sum"`. The gradient is then twice as large')
    net, batch = lecture.worked_example(), ([[1, -1], [2, 1]], [1, 2])
    assert net.backprop(*batch, reduction="sum").connection(3, 1, 1).grad == approx(2 * 0.45)


def test_4_another_seed_gives_another_problem():
    says(4, "To get another one, change the seed", "`problem.solution()`")
    problems = [
        after_running(4, "problem =", change=("seed=7", f"seed={seed}"))["problem"]
        for seed in range(5)
    ]
    assert len({str(problem.solution()) for problem in problems}) == 5


def test_6_the_playgrounds_tasks_in_their_order():
    demo = after_running(6, "playground =")["playground"]

    def losses_after(epochs):
        demo.train(epochs)
        return demo.state.losses[-1][1:]

    def choose_layers(*sizes):
        while len(demo.settings["hidden"]) != len(sizes):
            demo.add_layers(len(sizes) - len(demo.settings["hidden"]))
        for index, size in enumerate(sizes):
            demo.add_units(index, size - demo.settings["hidden"][index])

    def click_the_squares():
        demo.toggle("x1^2")
        demo.toggle("x2^2")

    says(6, "Press **Reset** and train for 60 epochs")
    demo.reset()
    assert max(losses_after(60)) < 0.1

    says(6, "train for 200 epochs with 2 units and then with 3")
    choose_layers(2)
    assert min(losses_after(200)) > 0.3
    choose_layers(3)
    assert max(losses_after(200)) < 0.1

    says(6, "one unit solves the problem in 100 epochs. Then switch them off again")
    choose_layers(1)
    click_the_squares()
    assert max(losses_after(100)) < 0.05
    click_the_squares()

    says(6, "with one hidden layer and then with six. The loss stays near 0.69")
    move(demo, activation="linear")
    assert losses_after(100) == approx((0.69, 0.69), abs=0.03)
    choose_layers(1, 4, 4, 4, 4, 4)
    assert losses_after(100) == approx((0.69, 0.69), abs=0.03)

    says(6, "Those near the input are much thinner than those near the output")
    move(demo, activation="sigmoid")
    demo.pick()
    run = demo.backprop()
    assert abs(run.grad_W(1)).max() < abs(run.grad_W(7)).max() / 100
    demo.pick(0)

    says(6, "noise to 0.5 and the test share to 0.8, and train for 500 epochs")
    move(demo, activation="tanh", noise=0.5, test=0.8)
    choose_layers(8, 8)
    training, test = losses_after(500)
    assert training < 0.2 and test > 3 * training
    says(6, "L2 penalty to 0.01 and train for 200 more epochs. The test loss falls")
    move(demo, l2=0.01)
    assert losses_after(200)[1] < 0.7 * test and demo.state.epoch == 700

    says(6, "noise back to 0.1, the test share to 0.3", "solves it in about 500 epochs")
    move(demo, noise=0.1, test=0.3, l2=0, data="spiral")
    assert max(losses_after(500)) < 0.1


def test_7_the_steepness_of_the_staircase():
    says(7, "The error is smallest for $k = 100$", "$M = 30$ with $k = 300$. The error is smaller")
    demo = demo_in(7, "sigmoid_staircase")
    soft, middle, sharp = (last_number(titles(demo, steepness=k)[1]) for k in (10, 100, 1000))
    assert demo.settings["units"] == 10 and middle < min(soft, sharp)
    assert last_number(titles(demo, units=30, steepness=300)[1]) < middle


def test_7_one_weight_makes_a_peak():
    says(7, "Change only $w_3$, so that the sum has one peak and then stays at 0")
    demo = demo_in(7, "weighted_relus")
    demo.set(weights=[*demo.settings["weights"][:2], 2])
    curve = lecture.relu_sum(demo.settings["weights"], demo.settings["knots"])
    assert curve.predict(np.array([0, 0.4, 0.7, 1])) == approx([0, 0.6, 0, 0])


@pytest.mark.parametrize("depth", range(1, 7))
def test_7_one_layer_matches_the_deep_curve(depth):
    says(7, "Raise the depth, then press **Match the deep curve**")
    demo = demo_in(7, "depth")
    move(demo, depth=depth)
    press(demo, "Match the deep curve")
    _, deep, shallow = demo.chart().panels[0].marks
    assert deep.y == approx(shallow.y)


@pytest.mark.parametrize(
    ("eta", "overshoots", "diverges"),
    [(0.95, False, False), (1.05, True, False), (1.95, True, False), (2.05, True, True)],
)
def test_8_where_overshooting_and_diverging_begin(eta, overshoots, diverges):
    says(8, "Above 1, each step goes past the minimum. Above 2, the loss grows")
    demo = demo_in(8, "step_size")
    move(demo, eta=eta)
    path = demo.chart().panels[0].marks[1]
    assert (path.x[0] * path.x[1] < 0, path.y[-1] > path.y[0]) == (overshoots, diverges)


@pytest.mark.parametrize("here", [-4.0, 0.0, 2.5, 3.14, 10])
def test_8_the_parabola_is_above_the_loss_from_anywhere(here):
    says(8, "Try other values of `here`, and see that this always holds")
    names = after_running(8, "def wavy", change=("beta = 1.0,", f"beta = {here},"))
    wavy, parabola = names["wavy"], names["parabola"]
    assert parabola(here) == approx(wavy(here))
    assert all(parabola(x) >= wavy(x) - 1e-12 for x in np.linspace(-15, 15, 301))


@pytest.mark.parametrize("settings", [{"batch_size": 16}, {"eta": 0.15}])
def test_8_two_ways_to_halve_the_band(settings):
    says(8, "With $B = 16$", "With $B = 4$ and $\\eta = 0.15$")
    demo = demo_in(8, "sgd_noise")
    before, after = last_number(titles(demo)[0]), last_number(titles(demo, **settings)[0])
    assert (after / before) ** 0.5 == approx(0.5, abs=0.01)


RELU = {"activation": "relu", "init": "he"}


@pytest.mark.parametrize(
    ("task", "settings", "verdicts"),
    [
        ("Keep the sigmoids", {}, {"vanishes"}),
        ("multiply the weights by 4", {"gain": 4}, {"vanishes", "shrinks"}),
        ("holds with the weights times 1", RELU, {"holds"}),
        ("vanishes with 0.5", RELU | {"gain": 0.5}, {"vanishes"}),
        ("explodes with 3", RELU | {"gain": 3}, {"explodes"}),
        ("take 40 layers", RELU | {"depth": 40}, {"vanishes", "shrinks", "is 0"}),
        ("switch on the skips", {"skips": True}, {"holds"}),
    ],
)
def test_11_the_gradient_does_as_the_task_says_for_most_weights(task, settings, verdicts):
    says(11, task)
    demo, found = demo_in(11, "gradient_flow"), []
    move(demo, **settings)
    for _ in range(10):
        found.append(titles(demo)[0].split("δ ")[1])
        press(demo, "Draw new weights")
    assert found[0] in verdicts and sum(verdict in verdicts for verdict in found) >= 8, found
