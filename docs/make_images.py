"""Draw the pictures in docs/images again: python docs/make_images.py"""

from pathlib import Path

import numpy as np

from tinygrad_lecture import MLP, draw, lecture, steps

run = lecture.worked_example().backprop([1, -1], 1)
pixels = np.random.default_rng(0).uniform(-1, 1, 64)
subjects = {
    "worked-example": run,
    "graph": steps(run.root)[5],
    "stage": run.steps(by="unit")[9],
    "heat-maps": MLP(64, [32, 10], output="softmax", seed=0).backprop(pixels, 3),
}
for name, subject in subjects.items():
    draw(subject).save(Path(__file__).parent / "images" / f"{name}.svg")
