"""An MLP's file, which holds enough to build the network again."""

from os import PathLike
from typing import Any, TypeVar

from ..activations import Activation, Activations, is_softmax, name_of, resolve
from ..columns import kept_columns
from ..members import named_leaves, require_held
from ..mlp import MLP
from .document import MLP_FORMAT, blaming, columns_in, flat_numbers, put_columns, read, write
from .probes import agree, probes_of, read_probes

Network = TypeVar("Network", bound=MLP)
OUTPUTS_OF_FORMAT_1 = ("linear", "sigmoid", "softmax")


def can_hold(net: MLP) -> bool:
    """Whether matrices and an activation for each layer say all about the network."""
    if not net.is_plain:
        return False
    units = [unit for layer in net.layers for unit in layer.neurons]
    weights = [p for unit in units for p in (*unit.w, unit.b) if p is not None]
    return (
        len(set(weights)) == len(weights)
        and set(weights) == set(named_leaves(net).values())
        and len(kept_columns(net)) in (0, net.sizes[0])
        and len({unit.b is None for unit in units}) == 1
        and all(u.activation == x.neurons[0].activation for x in net.layers for u in x.neurons)
    )


def save(net: MLP, path: str | PathLike[str]) -> None:
    """See `MLP.save`."""
    require_held(net)
    W, b = net.weights()
    *hidden, output = (_describe(layer.activation) for layer in net.layers)
    document = {
        "sizes": net.sizes,
        "activations": hidden,
        "output": output,
        "W": [matrix.tolist() for matrix in W],
        "b": None if net.layers[0].neurons[0].b is None else [vector.tolist() for vector in b],
    }
    write(path, net, MLP_FORMAT, 1 if output in OUTPUTS_OF_FORMAT_1 else 2, document)


def load(
    cls: type[Network],
    path: str | PathLike[str],
    activation: Activations | None,
    output: Activation | None,
) -> Network:
    """See `MLP.load`."""
    document = read(path)
    if document["format"] != MLP_FORMAT:
        raise ValueError(
            f"{path} holds a model that needs code of its own, such as a class or the lines that "
            "tie its weights, and a file holds no code: build the model as before, then call its "
            "restore(path)"
        )
    with blaming(path):
        saved = _activations_in(document)
        flat_numbers([document["W"], document["b"]])
        *hidden, last = (entry if isinstance(entry, str) else "linear" for entry in saved)
        net = cls.from_weights(document["W"], document["b"], hidden, last)
        if net.sizes != document["sizes"]:
            raise ValueError(f"its weights have sizes {net.sizes}, not {document['sizes']!r:.60}")
        columns = columns_in(document)
        if "columns" in document and len(columns["columns"]) != net.sizes[0]:
            raise ValueError(f"its columns are not {net.sizes[0]} different names")
    put_columns(net, columns)
    given = [*_one_per_hidden_layer(saved[:-1], activation, path), output]
    for layer, entry, choice in zip(net.layers, saved, given, strict=True):
        if choice is not None:
            _require_same(entry, choice, path)
        if not isinstance(entry, str):
            if choice is None:
                argument = "output" if layer is net.layers[-1] else "activation"
                raise ValueError(
                    f"{path} was saved with the custom activation {_name(entry)!r}, and a file "
                    f"holds no code: pass it again, as MLP.load(path, {argument}=...)"
                )
            for neuron in layer.neurons:
                neuron.activation = resolve(choice)
    return net


def by_name(document: dict[str, Any]) -> dict[str, Any]:
    """The same network, as any Module's file would hold it."""
    parameters = {f"layers.{k}.W": W for k, W in enumerate(document["W"])}
    parameters |= {f"layers.{k}.b": b for k, b in enumerate(document["b"] or ())}
    saved = {f"layers.{k}": entry for k, entry in enumerate(_activations_in(document))}
    return document | {
        "parameters": parameters,
        "activations": {path: _name(entry) for path, entry in saved.items()},
        "probes": {path: x["probes"] for path, x in saved.items() if not isinstance(x, str)},
    }


def _describe(activation: Activation) -> str | dict[str, Any]:
    if isinstance(activation, str):
        return activation
    return {"custom": name_of(activation), "probes": probes_of(activation)}


def _activations_in(document: dict[str, Any]) -> list[Any]:
    """Each layer's, the output's last: a name, or what `_describe` gives for a custom one."""
    return [
        x if isinstance(x, str) else {"custom": x["custom"], "probes": read_probes(x["probes"])}
        for x in (*document["activations"], document["output"])
    ]


def _name(entry: Any) -> Any:
    return entry if isinstance(entry, str) else entry["custom"]


def _one_per_hidden_layer(saved: list[Any], given: Any, path: str | PathLike[str]) -> list[Any]:
    """A single activation stands for the custom ones, or for all if none is custom."""
    if isinstance(given, (list, tuple)):
        if len(given) != len(saved):
            raise ValueError(f"{path} has {len(saved)} hidden layer(s), not {len(given)}")
        return list(given)
    if all(isinstance(entry, str) for entry in saved):
        return [given] * len(saved)
    return [None if isinstance(entry, str) else given for entry in saved]


def _require_same(entry: Any, given: Activation, path: str | PathLike[str]) -> None:
    if is_softmax(given) or is_softmax(entry):
        same = is_softmax(given) and is_softmax(entry)
    elif isinstance(entry, str):
        same = resolve(entry) == resolve(given)
    else:
        same = agree(entry["probes"], probes_of(resolve(given)))
    if not same:
        raise ValueError(
            f"{path} was saved with the activation {_name(entry)!r}, and this one differs"
        )
