"""An LSTM and attention, as a notebook would write them."""

from tests.record.models import Norm
from tinygrad_lecture import Embedding, Layer, Module, cross_entropy, dot, label, mean, softmax


class LSTM(Module):
    def __init__(self):
        self.forget, self.enter, self.show = (Layer(3, 2, "sigmoid", seed=k) for k in range(3))
        self.candidate, self.out = Layer(3, 2, "tanh", seed=3), Layer(2, 1, "linear", seed=4)

    def __call__(self, xs):
        h = c = [0.0, 0.0]
        for x in xs:
            gates = self.forget, self.enter, self.show, self.candidate
            f, i, o, g = (gate([x, *h]) for gate in gates)
            c = label([f[k] * c[k] + i[k] * g[k] for k in range(2)], "c")
            h = label([o[k] * c[k].tanh() for k in range(2)], "h")
        return self.out(h)


def spelling_loss(y, t):
    return mean([cross_entropy(p, k) for p, k in zip(y, t, strict=True)])


def attend(queries, keys, values):
    """Each token's mix of the values up to its own."""
    mixed = []
    for t, q in enumerate(queries, start=1):
        shares = softmax([dot(q, k) / len(q) ** 0.5 for k in keys[:t]])
        mixed.append([dot(shares, column) for column in zip(*values[:t], strict=True)])
    return mixed


def added(xs, ys):
    return [[a + b for a, b in zip(x, y, strict=True)] for x, y in zip(xs, ys, strict=True)]


class Head(Module):
    def __init__(self, width, size, seed=0):
        layers = (Layer(width, size, "linear", seed=seed + k) for k in range(3))
        self.query, self.key, self.value = layers

    def __call__(self, xs):
        return attend(*([layer(x) for x in xs] for layer in (self.query, self.key, self.value)))


class OneHead(Head):
    def __init__(self, width=3):
        super().__init__(width, width)
        self.out = Layer(width, 1, "linear", seed=4)

    def __call__(self, xs):
        return [self.out(x) for x in added(xs, super().__call__(xs))]


class TransformerBlock(Module):
    def __init__(self, width, heads, seed):
        self.norm = Norm(width)
        self.heads = [Head(width, width // heads, seed + 3 * k) for k in range(heads)]
        self.join = Layer(width, width, "linear", seed=seed)
        self.up = Layer(width, 2 * width, seed=seed)
        self.down = Layer(2 * width, width, "linear", seed=seed)

    def __call__(self, xs):
        normed = [self.norm(x) for x in xs]
        heard = zip(*(head(normed) for head in self.heads), strict=True)
        xs = added(xs, [self.join([v for part in parts for v in part]) for parts in heard])
        return added(xs, [self.down(self.up(x)) for x in xs])


class Transformer(Module):
    def __init__(self, width=16, heads=4, depth=1, context=8):
        self.tokens, self.places = Embedding(27, width, seed=0), Embedding(context, width, seed=1)
        self.blocks = [TransformerBlock(width, heads, seed) for seed in range(depth)]
        self.out = Layer(width, 27, "softmax", seed=2)

    def __call__(self, tokens):
        xs = added(map(self.tokens, tokens), map(self.places, range(len(tokens))))
        for block in self.blocks:
            xs = block(xs)
        return [self.out(x) for x in xs]
