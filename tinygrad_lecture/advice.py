"""What to write in place of a name that a learner brings from micrograd, PyTorch or Keras."""

from typing import Any, NoReturn

OWN_OPERATION = 'define an operation of your own with Op, as in Op("cube", forward, derivative)'

IMPORTS = {
    "draw_dot": 'import draw from tinygrad_lecture, and write draw(loss).save("graph.svg")',
    "Tensor": "a Value holds one number, so for a vector use a list of Values",
    "Linear": 'write Layer(nin, nout, "linear")',
    "Sequential": "write MLP(2, [16, 1]), or subclass Module and call your layers in __call__",
    "no_grad": "to change a weight, assign to p.data, and to stop a gradient, write v.detach()",
}
ATTRIBUTES = {
    "Value": {
        "_backward": f"go through the pass with steps(loss).step(), and {OWN_OPERATION}",
        "item": "its number is v.data",
        "requires_grad": "every Value gets a gradient. To train only some, give fit parameters=",
    },
    "Module": {
        "forward": "call the model itself, as in model(x)",
        "backward": "call it on the loss, as in model.loss(X, T).backward()",
        "fit": "import fit from tinygrad_lecture, and write fit(model, X, T)",
        "state_dict": "write model.save(path), and later model.restore(path)",
    },
    "Layer": {"weight": "the weights into unit j are layer.neurons[j].w"},
    "MLP": {"load": "write net.restore(path) to fill this one, or MLP.load(path) for a new one"},
}


class _Advice:
    """Stands in a class under `name`. A class method of that name still works on the class."""

    def __init__(self, name: str, advice: str, class_method: Any) -> None:
        self.name, self.advice, self.class_method = name, advice, class_method

    def __get__(self, instance: object, owner: type) -> Any:
        if instance is None and self.class_method:
            return self.class_method.__get__(None, owner)
        self.refuse()

    def refuse(self, *_: object) -> NoReturn:
        raise AttributeError(f"there is no .{self.name} here: {self.advice}")


def add_advice(*classes: type) -> None:
    """Give classes their rows of ATTRIBUTES. A `__getattr__` would slow every other attribute."""
    for cls in classes:
        for name, text in ATTRIBUTES[cls.__name__].items():
            advice = _Advice(name, text, vars(cls).get(name))
            # A model may keep its own things under these names. On a Value they would do nothing.
            fixed = property(advice.refuse, advice.refuse, doc=f"Not offered: {text}.")
            setattr(cls, name, fixed if cls.__name__ == "Value" else advice)
