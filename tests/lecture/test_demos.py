"""The demos as the front end drives them: events in, frames out."""

import json
import re
from html import unescape

import numpy as np
import pytest
from pytest import approx

from tinygrad_lecture import MLP, datasets
from tinygrad_lecture.lecture import demos, figures


def move(demo, key, text):
    return demo.respond({"set": key, "text": str(text)})


def press(demo, label):
    """Press the button with this text or label, as the page now shows it."""
    for element in re.findall(r"<(?:button|canvas) [^>]*>[^<]*", demo.frame()["html"]):
        if element.endswith(f">{label}") or f'aria-label="{label}"' in element:
            call = json.loads(unescape(re.search('data-do="([^"]*)"', element)[1]))
            return demo.respond({"do": call})
    raise AssertionError(f"there is no button {label}")


def tick(demo):
    return demo.respond({"do": ["tick"]})


def numbers(net):
    return [p.data for p in net.parameters()]


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("adaptive_basis", {"bumps": 3, "steps": 4, "lr": 0.2}),
        ("next_layer", {"layer": 3, "unit": 2, "x": [0.3, 7]}),
        ("sigmoid_staircase", {"units": 80, "steepness": 42, "target": abs}),
        ("weighted_relus", {"weights": [1, 9, -1], "knots": [0, 0.33, 2], "bias": 0.5}),
        ("depth", {"depth": 7, "matched": 2}),
        ("step_size", {"eta": 3.21, "steps": 2}),
        ("sgd_noise", {"eta": 0.1, "batch_size": 3, "seed": 5}),
        ("gradient_flow", {"depth": 25, "activation": "relu", "gain": 1.1, "skips": True}),
        ("playground", {"data": "xor", "hidden": [3], "noise": 0.12, "lr": 0.2, "point": 4}),
    ],
)
def test_a_demo_shows_its_figure_even_beyond_the_sliders(name, settings):
    made, moved = getattr(demos, name)(**settings), getattr(demos, name)()
    moved.set(**settings)
    assert moved.figure().png() == getattr(figures, name)(**settings).png()
    assert moved.frame()["html"] == made.frame()["html"]
    if "target" not in settings:
        linked = getattr(demos, name)().respond({"open": moved.frame()["address"]})
        assert linked["html"] == made.frame()["html"]


def test_a_bad_setting_changes_nothing(tmp_path):
    demo = demos.step_size()
    move(demo, "eta", "2,5")
    with pytest.raises(ValueError, match="eta"):
        demo.set(steps=3, eta=-1)
    for key, text in ("eta", "9"), ("eta", "nan"), ("steps", "2.5"), ("start", "<b>"):
        frame = move(demo, key, text)
        assert demo.message and "<b>" not in frame["html"] and "diverges" in frame["html"]
    assert demo.settings == {"eta": 2.5, "steps": 6, "start": 2}
    demo.save(tmp_path / "slide.svg")
    assert "diverges" in (tmp_path / "slide.svg").read_text("utf-8")


def test_a_link_keeps_its_good_part():
    demo = demos.step_size()
    frame = demo.respond({"open": {"eta": "1.5", "steps": "1e9", "unknown": "1"}})
    assert frame["address"] == {"eta": "1.5"} and "left out: steps is from 1 to 20" in demo.message


def test_only_actions_can_be_called(tmp_path):
    demos.step_size().respond({"do": ["save", str(tmp_path / "a.png")]})
    assert not list(tmp_path.iterdir())


def test_the_buttons_walk_the_layers_and_stop_at_the_end():
    demo, places = demos.next_layer(layer=3), []
    for name in ["Next unit"] * 4 + ["Next layer", "Back"]:
        press(demo, name)
        places.append((demo.settings["layer"], demo.settings["unit"]))
    assert places == [(3, 1), (3, 2), (4, 1), (4, 1), (4, 0), (3, 0)]


def test_the_shallow_network_matches_only_when_asked():
    demo = demos.depth()
    assert "Different curves" in move(demo, "depth", 5)["html"]
    assert "The same curve" in press(demo, "Match the deep curve")["html"]


def test_the_bumps_move_only_while_playing():
    demo = demos.adaptive_basis()
    assert press(demo, "Play")["playing"] is True
    tick(demo)
    assert press(demo, "Pause")["playing"] is False
    tick(demo)
    assert demo.settings["steps"] == 4
    move(demo, "bumps", 4)
    assert demo.settings["steps"] == 0


def test_a_lost_bump_is_mentioned():
    assert "smaller η" in demos.adaptive_basis(4, steps=200, lr=0.3).frame()["html"]
    assert "smaller η" not in demos.adaptive_basis(2, steps=200, lr=0.1).frame()["html"]


def test_the_step_size_keeps_the_training_and_a_new_layer_restarts_it():
    demo = demos.playground(epochs=2)
    move(demo, "lr", 3)
    press(demo, "Step")
    assert demo.state.epoch == 3 and demo.state.settings.lr == 3
    press(demo, "Fewer layers")
    press(demo, "More units in hidden layer 1")
    press(demo, "x₁x₂")
    assert demo.state.epoch == 0 and demo.net.sizes == [3, 5, 1]


def test_a_setting_that_stays_as_it_was_keeps_the_training():
    demo = demos.playground(hidden=[8] * 6, epochs=2)
    press(demo, "More layers")
    press(demo, "More units in hidden layer 1")
    move(demo, "noise", "0.10")
    demo.set(data="Circle")
    assert demo.state.epoch == 2 and demo.message == ""


@pytest.mark.parametrize("button", ["Reset", "More layers", "x₁x₂"])
def test_a_restart_can_be_undone(button):
    demo, unbroken = (demos.playground(epochs=2, optimizer="adam") for _ in range(2))
    press(demo, button)
    move(demo, "data", "xor")  # a second restart, of a network that has learned nothing
    assert demo.state.epoch == 0
    assert press(demo, "Undo")["address"] == unbroken.frame()["address"]
    demo.train(2)
    unbroken.train(2)
    assert numbers(demo.net) == numbers(unbroken.net)


def test_undo_loses_no_training_either():
    demo = demos.playground(epochs=2)
    press(demo, "Reset")
    press(demo, "Step")
    for epoch in 2, 1:
        press(demo, "Undo")
        assert demo.state.epoch == epoch


@pytest.mark.parametrize("theirs", ["", "1 2 a\n3 4 b\n5 7 a\n8 9 b"])
def test_a_links_weights_are_not_put_on_another_table(theirs):
    mine, other = demos.playground(), demos.playground()
    move(mine, "table", "1 2 a\n3 4 b\n5 6 a\n7 8 b")
    press(mine, "Use this table")
    link = press(mine, "Step")["address"]
    other.respond({"kept": {"table": theirs}})
    other.respond({"open": link})
    assert other.state.untouched and "a pasted table that is not here" in other.message


def test_a_table_that_is_too_long_does_not_pass_for_the_one_before():
    demo = demos.playground()
    move(demo, "table", "1 2 a\n3 4 b\n5 6 a\n7 8 b")
    move(demo, "table", "1 2 a\n" * 200_000)
    press(demo, "Use this table")
    assert "1,000,000 characters" in demo.message and demo.settings["data"] == "circle"


def test_divergence_pauses_the_playground_and_says_so():
    demo = demos.playground("plane", activation="linear", lr=30)
    press(demo, "Play")
    assert tick(demo)["playing"] is False and "smaller" in demo.message
    assert "smaller" in demo.respond({"hover": ["look", 2, 1]})["html"]
    move(demo, "lr", 0.01)
    assert demo.message == ""


def test_a_picked_point_survives_a_smaller_training_set():
    demo = demos.playground(point=210)
    move(demo, "test", 0.9)
    assert demo.settings["point"] == 30 and demo.message == ""
    assert demo.backprop().z(1).tolist() == demo.state.points.train[0][-1].tolist()


def test_a_connections_tip_has_its_delta_and_z_for_the_picked_point():
    demo = demos.playground(hidden=[2], point=7)
    html = demo.frame()["html"].replace("−", "-")
    tips = re.findall(r"<title>δ = ([^<,]*), z = ([^<,]*), δ·z = ([^<]*)<", html)
    wanted = [(c.delta, c.z, c.grad) for c in demo.backprop().connections()]
    assert np.array(tips, float) == approx(np.array(wanted), rel=0.01)


def test_your_own_data_stays_in_the_menu():
    demo = demos.playground()
    demo.set(data=datasets.blobs(50, classes=4))
    move(demo, "data", "xor")
    assert demo.net.sizes[-1] == 1
    move(demo, "data", "your own")
    assert demo.net.sizes[-1] == 4


def test_a_weight_and_a_bias_can_be_edited():
    demo = demos.playground(epochs=1)
    W, b = demo.net.weights()
    press(demo, "unit 2 of layer 3")
    move(demo, "incoming.2", "−1.5")
    move(demo, "incoming.4", "0.25")
    W[1][1, 2], b[1][1] = -1.5, 0.25
    wanted = MLP.from_weights(W, b, "tanh", "sigmoid")
    assert numbers(demo.net) == numbers(wanted)
    assert demo.state.losses[-1][1] == approx(wanted.loss(*demo.state.points.train).data)


def test_a_link_holds_the_trained_network_and_its_step():
    demo = demos.playground("moons", epochs=3, point=7)
    move(demo, "lr", 0.3)
    press(demo, "Step")
    link = press(demo, "Next")["address"]
    other = demos.playground()
    assert "Step 1 of" in other.respond({"open": link})["html"]
    assert numbers(other.net) == numbers(demo.net) and other.state.epoch == 4
    for damaged in link["weights"][:-7], link["weights"][:32], "A" * 11 + "_" * 21, "é":
        other = demos.playground()
        other.respond({"open": link | {"weights": damaged}})
        assert "left out" in other.message and other.settings["data"] == "moons"


def test_a_lecturer_can_hide_controls():
    html = demos.playground().respond({"open": {"hide": "l1,hidden"}})["html"]
    assert "L1 penalty" not in html and "More layers" not in html and "L2 penalty" in html


@pytest.mark.parametrize("key", ["lr", "batch_size", "speed", "test", "l1"])
def test_a_number_that_is_refused_is_called_by_its_controls_name(key):
    demo = demos.playground()
    move(demo, key, "−1")
    assert demo.message.startswith(f"{demo.controls[key].label} ")


def test_a_menu_turns_whole_prices_from_classes_into_numbers():
    demo = demos.playground()
    move(demo, "table", "\n".join(f"{k},{k % 5},{100 + 20 * (k % 6)}" for k in range(12)))
    press(demo, "Use this table")
    assert len(demo.state.points.classes) == 6
    move(demo, "regression", "numbers")
    assert demo.state.points.classes is None
    menu = re.search('<select data-set="regression".*?</select>', demo.frame()["html"])[0]
    assert re.findall('value="(.*?)"', menu) == ["automatic", "classes", "numbers"]


def test_a_table_that_cannot_be_read_loses_neither_itself_nor_the_training():
    demo = demos.playground(epochs=1)
    move(demo, "table", "1\t2\ta\n3\t<i>\tb")
    html = press(demo, "Use this table")["html"]
    assert "line 2" in demo.message and demo.state.epoch == 1
    assert "3\t&lt;i&gt;\tb" in html and "<i>" not in html
