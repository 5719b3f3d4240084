"""Draw the pictures in docs/images again: python docs/make_images.py"""

from pathlib import Path

import numpy as np

from tinygrad_lecture import MLP, Layer, Module, draw, label, lecture, steps


class RNN(Module):
    def __init__(self):
        self.cell, self.out = Layer(3, 2, "tanh", seed=0), Layer(2, 1, "linear", seed=1)

    def __call__(self, xs):
        h = [0, 0]
        for x in xs:
            h = label(self.cell([x, *h]), "h")
        return self.out(h)


run = lecture.worked_example().backprop([1, -1], 1)
pixels = np.random.default_rng(0).uniform(-1, 1, 64)
subjects = {
    "worked-example": run,
    "graph": steps(run.root)[5],
    "stage": run.steps(by="unit")[9],
    "blocks": RNN().backprop([1, -0.5, 0.3, 0.8], 1),
    "block-step": RNN().backprop([1, -0.5, 0.3, 0.8] * 2, 1).steps()[13],
    "heat-maps": MLP(64, [32, 10], output="softmax", seed=0).backprop(pixels, 3),
}
for name, subject in subjects.items():
    draw(subject).save(Path(__file__).parent / "images" / f"{name}.svg")
