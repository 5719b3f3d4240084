"""Models with gates, scaled attention and pooling, beside those of the record's tests."""

import math

from tinygrad_lecture import Dropout, Layer, Module, Neuron, dot, label, maximum, softmax, tanh


class LSTM(Module):
    def __init__(self, seed=0):
        self.forget, self.keep, self.show = (
            Layer(3, 2, "sigmoid", seed=seed + k) for k in range(3)
        )
        self.new, self.out = Layer(3, 2, "tanh", seed=seed + 3), Layer(2, 1, "linear", seed=seed)

    def __call__(self, xs):
        h = c = [0, 0]
        for x in xs:
            f, i = label(self.forget([x, *h]), "f"), label(self.keep([x, *h]), "i")
            o, g = label(self.show([x, *h]), "o"), label(self.new([x, *h]), "g")
            c = label([f[k] * c[k] + i[k] * g[k] for k in range(2)], "c")
            h = label([o[k] * tanh(c[k]) for k in range(2)], "h")
        return self.out(h)


class GRU(Module):
    def __init__(self, seed=0):
        self.update, self.reset = (Layer(3, 2, "sigmoid", seed=seed + k) for k in range(2))
        self.new, self.out = Layer(3, 2, "tanh", seed=seed + 3), Layer(2, 1, "sigmoid", seed=seed)

    def __call__(self, xs):
        h = [0, 0]
        for x in xs:
            u, r = self.update([x, *h]), self.reset([x, *h])
            new = self.new([x, r[0] * h[0], r[1] * h[1]])
            h = [(1 - u[k]) * h[k] + u[k] * new[k] for k in range(2)]
        return self.out(h)


class ScaledAttention(Module):
    def __init__(self, seed=0):
        self.query, self.key, self.value = (Layer(2, 2, "linear", seed=seed + k) for k in range(3))
        self.out = Layer(2, 1, "linear", seed=seed)

    def __call__(self, x):
        tokens = x[:2], x[2:]
        q, keys, values = (
            self.query(tokens[-1]),
            [*map(self.key, tokens)],
            [*map(self.value, tokens)],
        )
        shares = softmax([dot(q, k) / math.sqrt(2) for k in keys])
        return self.out([dot(shares, column) for column in zip(*values, strict=True)])


class Bottleneck(Module):
    def __init__(self, seed=0):
        self.first, self.up = Layer(4, 2, "tanh", seed=seed), Layer(2, 3, "relu", seed=seed + 1)
        self.down, self.out = Layer(3, 2, "linear", seed=seed), Layer(2, 1, "linear", seed=seed)

    def __call__(self, x):
        h = self.first(x)
        return self.out([a + b for a, b in zip(h, self.down(self.up(h)), strict=True)])


class WithDropout(Module):
    def __init__(self, seed=0):
        self.hidden, self.out = Layer(4, 4, "tanh", seed=seed), Layer(4, 1, "linear", seed=seed)
        self.drop = Dropout(0.5)

    def __call__(self, x):
        return self.out(self.drop(self.hidden(x)))


class MaxPool(Module):
    def __init__(self, seed=0):
        self.filter, self.out = Neuron(1, "tanh", seed=seed), Layer(1, 1, "linear", seed=seed)

    def __call__(self, x):
        a, b, c, d = (self.filter([entry]) for entry in x)
        return self.out([maximum(maximum(a, b), c, d)])
