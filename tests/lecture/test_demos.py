import base64

import pytest

from tinygrad_lecture import datasets
from tinygrad_lecture.lecture import demos, figures


def shown(demo):
    return bytes(demo.image.value)


def tick(demo):
    demo.clock.value += 1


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
        ("playground", {"data": "xor", "hidden": [3], "noise": 0.12, "lr": 0.2, "point": 4}),
    ],
)
def test_a_demo_shows_its_figure_even_beyond_the_sliders(name, settings):
    wanted = getattr(figures, name)(**settings).png()
    assert shown(getattr(demos, name)(**settings)) == wanted
    demo = getattr(demos, name)()
    demo.set(**settings)
    bundle = demo._repr_mimebundle_()
    assert base64.b64decode(bundle["image/png"]) == wanted
    assert "application/vnd.jupyter.widget-view+json" in bundle


def test_a_slider_redraws_and_a_bad_setting_changes_nothing():
    demo = demos.step_size()
    demo.controls["eta"].value = 2.5
    assert shown(demo) == figures.step_size(2.5).png()
    with pytest.raises(ValueError, match="eta"):
        demo.set(steps=3, eta=-1)
    assert demo.settings == {"eta": 2.5, "steps": 6, "start": 2}


def test_the_buttons_walk_the_layers_and_stop_at_the_end():
    demo, places = demos.next_layer(layer=3), []
    for name in ["Next unit"] * 4 + ["Next layer", "Back"]:
        demo.buttons[name].click()
        places.append((demo.settings["layer"], demo.settings["unit"]))
    assert places == [(3, 1), (3, 2), (4, 1), (4, 1), (4, 0), (3, 0)]


def test_the_shallow_network_matches_only_when_asked():
    demo = demos.depth()
    demo.controls["depth"].value = 5
    assert demo.settings["matched"] == 1
    demo.buttons["Match the deep curve"].click()
    assert shown(demo) == figures.depth(5, 5).png()


def test_the_bumps_move_only_while_playing():
    demo = demos.adaptive_basis()
    demo.buttons["Play"].value = True
    tick(demo)
    demo.pause()
    tick(demo)
    assert demo.settings["steps"] == 10
    demo.controls["bumps"].value = 4
    assert demo.settings["steps"] == 0


def test_the_step_size_keeps_the_training_and_a_new_layer_restarts_it():
    demo = demos.playground(epochs=2)
    demo.controls["lr"].value = 0.3
    demo.buttons["Step"].click()
    assert demo.state.epoch == 3 and demo.state.settings.lr == 0.3
    demo.controls["hidden"].layers.value = 1
    assert demo.state.epoch == 0 and demo.net.sizes == [2, 4, 1]


def test_divergence_pauses_the_playground_and_says_so():
    demo = demos.playground("plane", activation="linear", lr=30)
    demo.buttons["Play"].value = True
    tick(demo)
    assert not demo.buttons["Play"].value and "smaller" in demo.message.value
    demo.controls["lr"].value = 0.01
    assert demo.message.value == ""


def test_a_picked_point_survives_a_smaller_training_set():
    demo = demos.playground(point=210)
    demo.controls["test"].value = 0.9
    assert demo.settings["point"] == 30 and demo.message.value == ""
    assert demo.backprop().z(1).tolist() == demo.state.points.train[0][-1].tolist()


def test_your_own_data_stays_in_the_menu():
    demo = demos.playground()
    demo.set(data=datasets.blobs(50, classes=4))
    demo.controls["data"].value = "xor"
    assert demo.net.sizes[-1] == 1
    demo.controls["data"].value = "your own"
    assert demo.net.sizes[-1] == 4
