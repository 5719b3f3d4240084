"""Every plot that the package has, by name. Importing this needs no Matplotlib."""

from functools import cache

import numpy as np

from tinygrad_lecture import (
    MLP,
    Layer,
    Module,
    datasets,
    exp,
    fit,
    gradcheck,
    plot_boundary,
    plot_curves,
    plot_losses,
    relu,
    tanh,
)
from tinygrad_lecture.lecture import demos, figures


class Recurrent(Module):
    def __init__(self):
        self.first_of_all, self.cell = Layer(1, 3, seed=0), Layer(6, 3, "tanh", seed=1)
        self.reading_out = Layer(3, 1, "linear", seed=2)

    def __call__(self, xs):
        h = [0.0] * 3
        for x in xs:
            h = self.cell([*self.first_of_all([x]), *h])
        return self.reading_out(h)


@cache
def trained(lr=0.5):
    train, test = datasets.split(*datasets.blobs(90, classes=3))
    net = MLP(2, [6, 6, 3], output="softmax", seed=0)
    options = {"batch_size": 16, "seed": 0, "snapshots": 30, "record_norms": True}
    return net, train, test, fit(net, *train, lr, epochs=30, validation=test, **options)


def recurrent():
    return Recurrent().backprop([np.linspace(-1, 1, 12)], [1])


CORNERS = [[0, 0], [0, 1], [1, 0], [1, 1]]
PLOTS = {
    "classes": lambda: plot_boundary(trained()[0], *trained()[1], test=trained()[2]),
    "two classes": lambda: plot_boundary(
        MLP.from_weights([[[1, 1]]], [[-1]]), CORNERS, [0, 0, 0, 1], title="<b>AND</b> & $x$"
    ),
    "regression": lambda: plot_boundary(MLP(2, [4, 1], "tanh", seed=0), *datasets.hills(80)),
    "curves": lambda: plot_curves({"tanh": tanh, "ReLU": relu}, (-3, 3), points=([0, 1], [1, 2])),
    "losses": lambda: plot_losses({f"η = {lr}": trained(lr)[3] for lr in (0.05, 0.5)}),
    "history": lambda: trained()[3].plot(),
    "flow": lambda: trained()[3].plot_flow(),
    "connection": lambda: trained()[3].plot_connection(1, 1, 2, *(a[:4] for a in trained()[1])),
    "by layer": lambda: MLP(2, [8] * 10 + [1], "sigmoid", seed=0).backprop([1, -1], 1).plot(),
    "zeros": lambda: MLP.from_weights([[[-1]]] * 3).backprop([1], 1).plot(),
    "by name": lambda: recurrent().plot("layer"),
    "by use": lambda: recurrent().plot(),
    "one layer": lambda: recurrent()["cell"].plot(),
    "report": lambda: gradcheck(lambda x, y: exp(x) * y, [1, 2]).plot(),
    "playground": lambda: figures.playground(epochs=20, point=5),
    "descent_paths": lambda: figures.descent_paths(
        lambda a, b: a**2 / 2 + (b**2 - 1) ** 2 / 4, [(2, 0), (-2, 0.002), (1.5, -0.4)], 0.2, 70
    ),
    "images": lambda: figures.images(np.tri(16)[:12], [f"{k} read as 8" for k in range(12)]),
    "signed images": lambda: figures.images(np.tri(16)[2:14:2] - 0.5, ["7, 100% sure"] * 6),
    "demo": lambda: demos.step_size(2.5).figure(),
} | {
    name: getattr(figures, name)
    for name in figures.__all__
    if name not in ("playground", "descent_paths", "images")
}
