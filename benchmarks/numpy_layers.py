"""Layers in NumPy, with right backward passes, in the styles that three courses teach.

CS231n has an example in each row, and a cache. Ng's course has an example in each column, and a
bias of shape (n, 1). Nielsen's book takes one example at a time, as a column, with no cache.
`numpy_cases.py` gives their shapes, and plants mistakes in them.
"""

import numpy as np

EPS = 1e-5


def affine(x, w, b):
    return x.reshape(len(x), -1) @ w + b, (x, w)


def affine_back(dout, cache):
    x, w = cache
    dx = (dout @ w.T).reshape(x.shape)
    dw = x.reshape(len(x), -1).T @ dout
    db = dout.sum(axis=0)
    return dx, dw, db


def linear(A, W, b):
    return np.dot(W, A) + b, (A, W, b)


def linear_back(dZ, cache):
    A, W, _ = cache
    dW = np.dot(dZ, A.T)
    db = np.sum(dZ, axis=1, keepdims=True)
    return {"dA": np.dot(W.T, dZ), "dW": dW, "db": db}


def sigmoid(z):
    return 1.0 / (1.0 + np.exp(-z))


def sigmoid_back(dout, z):
    return dout * sigmoid(z) * (1 - sigmoid(z))


def sigmoid_layer(a, w, b):
    return sigmoid(np.dot(w, a) + b)


def sigmoid_layer_back(dout, a, w, b):
    delta = sigmoid_back(dout, np.dot(w, a) + b)
    return [np.dot(w.transpose(), delta), np.dot(delta, a.transpose()), delta]


def relu(x):
    return np.maximum(0, x), x


def relu_back(dout, x):
    return dout * (x > 0)


def relu_in_place(Z):
    Z[Z < 0] = 0
    return Z, Z


def relu_in_place_back(dA, cache):
    dA[cache <= 0] = 0
    return dA


def tanh(x):
    out = np.tanh(x)
    return out, out


def tanh_back(dout, out):
    return dout * (1 - out**2)


def tanh_float32(x):
    return tanh(x.astype(np.float32))


def softmax(x):
    e = np.exp(x - x.max(axis=1, keepdims=True))
    return e / e.sum(axis=1, keepdims=True)


def softmax_back(dout, x):
    p = softmax(x)
    return p * (dout - (dout * p).sum(axis=1, keepdims=True))


def dropout(x, keep):
    mask = (np.random.rand(*x.shape) < keep) / keep
    return x * mask, mask


def dropout_back(dout, mask):
    return dout * mask


def softmax_loss(x, y):
    p = softmax(x)
    return -np.log(p[np.arange(len(x)), y]).mean(), (p, y)


def softmax_loss_back(cache):
    dx, y = cache
    dx[np.arange(len(y)), y] -= 1
    return dx / len(y)


def hinge_loss(x, y):
    rows = np.arange(len(x))
    margins = np.maximum(0, x - x[rows, y][:, None] + 1)
    margins[rows, y] = 0
    return margins.sum() / len(x), (margins, y)


def hinge_loss_back(dout, cache):
    margins, y = cache
    dx = (margins > 0).astype(float)
    dx[np.arange(len(y)), y] -= dx.sum(axis=1)
    return dout * dx / len(y)


def logistic_cost(AL, Y):
    return np.squeeze(-np.sum(Y * np.log(AL) + (1 - Y) * np.log(1 - AL)) / Y.shape[1])


def logistic_cost_back(AL, Y):
    return -(np.divide(Y, AL) - np.divide(1 - Y, 1 - AL)) / Y.shape[1]


def quadratic_cost(a, y):
    return 0.5 * np.linalg.norm(a - y) ** 2


def quadratic_cost_back(a, y):
    return a - y


def ridge_loss(w, x, t, reg):
    return np.mean((x @ w - t) ** 2) + reg * np.sum(w * w)


def ridge_loss_back(w, x, t, reg):
    return 2 * x.T @ (x @ w - t) / len(x) + 2 * reg * w


def batchnorm(x, gamma, beta, state):
    mean, var = x.mean(axis=0), x.var(axis=0)
    state["mean"] = 0.9 * state.get("mean", 0) + 0.1 * mean
    std = np.sqrt(var + EPS)
    unit = (x - mean) / std
    return gamma * unit + beta, (unit, gamma, std)


def batchnorm_back(dout, cache):
    unit, gamma, std = cache
    dunit = dout * gamma
    dx = (dunit - dunit.mean(axis=0) - unit * (dunit * unit).mean(axis=0)) / std
    return dx, (dout * unit).sum(axis=0), dout.sum(axis=0)


def batchnorm_back_in_stages(dout, cache):
    unit, gamma, std = cache
    N, centred, dunit = len(dout), unit * std, dout * gamma
    dvar = np.sum(dunit * centred, axis=0) * -0.5 / std**3
    dcentred = dunit / std + 2 * centred * dvar / N
    dmean = -np.sum(dcentred, axis=0)
    return dcentred + dmean / N, np.sum(dout * unit, axis=0), np.sum(dout, axis=0)


def layernorm(x, gamma, beta):
    std = np.sqrt(x.var(axis=1, keepdims=True) + EPS)
    unit = (x - x.mean(axis=1, keepdims=True)) / std
    return gamma * unit + beta, (unit, gamma, std)


def layernorm_back(dout, cache):
    unit, gamma, std = cache
    dunit = dout * gamma
    along = unit * (dunit * unit).mean(axis=1, keepdims=True)
    dx = (dunit - dunit.mean(axis=1, keepdims=True) - along) / std
    return dx, (dout * unit).sum(axis=0), dout.sum(axis=0)


def conv(x, w, b):
    """3 × 3 filters, with a border of zeros that keeps the image's size."""
    padded = np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)])
    out = np.zeros((len(x), len(w), *x.shape[2:]))
    for i, j in np.ndindex(x.shape[2:]):
        out[:, :, i, j] = np.einsum("nchw,fchw->nf", padded[:, :, i : i + 3, j : j + 3], w) + b
    return out, (padded, w)


def conv_back(dout, cache):
    padded, w = cache
    dpadded, dw = np.zeros_like(padded), np.zeros_like(w)
    for i, j in np.ndindex(dout.shape[2:]):
        here = dout[:, :, i, j]
        dpadded[:, :, i : i + 3, j : j + 3] += np.einsum("nf,fchw->nchw", here, w)
        dw += np.einsum("nf,nchw->fchw", here, padded[:, :, i : i + 3, j : j + 3])
    return dpadded[:, :, 1:-1, 1:-1], dw, dout.sum(axis=(0, 2, 3))


def conv1d(x, w):
    return np.correlate(x, w, "valid")


def conv1d_back(dout, x, w):
    return np.convolve(dout, w), np.correlate(x, dout, "valid")


def max_pool(x):
    N, H, W = x.shape
    windows = x.reshape(N, H // 2, 2, W // 2, 2)
    return windows.max(axis=(2, 4)), windows


def max_pool_back(dout, windows):
    N, H, W = dout.shape
    mask = windows == windows.max(axis=(2, 4), keepdims=True)
    return (mask * dout[:, :, None, :, None]).reshape(N, 2 * H, 2 * W)


def average_pool(A):
    out = np.zeros((len(A), A.shape[1] // 2, A.shape[2] // 2))
    for i, h, w in np.ndindex(out.shape):
        out[i, h, w] = np.mean(A[i, 2 * h : 2 * h + 2, 2 * w : 2 * w + 2])
    return out


def average_pool_back(dout, A):
    dA = np.zeros(A.shape)
    for i, h, w in np.ndindex(dout.shape):
        dA[i, 2 * h : 2 * h + 2, 2 * w : 2 * w + 2] += dout[i, h, w] / 4
    return dA


def rnn_step(x, h, Wx, Wh, b):
    out = np.tanh(x @ Wx + h @ Wh + b)
    return out, (x, h, Wx, Wh, out)


def rnn_step_back(dout, cache):
    x, h, Wx, Wh, out = cache
    da = dout * (1 - out**2)
    return da @ Wx.T, da @ Wh.T, x.T @ da, h.T @ da, da.sum(axis=0)


def rnn_cell(xt, a_prev, Wax, Waa, ba):
    a_next = np.tanh(np.dot(Wax, xt) + np.dot(Waa, a_prev) + ba)
    return a_next, {"xt": xt, "a_prev": a_prev, "Wax": Wax, "Waa": Waa, "a_next": a_next}


def rnn_cell_back(da_next, cache):
    dz = (1 - cache["a_next"] ** 2) * da_next
    return {
        "dxt": np.dot(cache["Wax"].T, dz),
        "da_prev": np.dot(cache["Waa"].T, dz),
        "dWax": np.dot(dz, cache["xt"].T),
        "dWaa": np.dot(dz, cache["a_prev"].T),
        "dba": np.sum(dz, axis=1, keepdims=True),
    }


def embedding(x, W):
    return W[x], (x, W)


def embedding_back(dout, cache):
    x, W = cache
    dW = np.zeros_like(W)
    np.add.at(dW, x, dout)
    return dW


def embedding_back_one_hot(dout, cache):
    x, W = cache
    return None, np.eye(len(W))[x.ravel()].T @ dout.reshape(x.size, -1)


def network_loss(W1, b1, W2, b2, X, y, reg=0.01):
    """A ReLU network with a softmax output and an L2 penalty."""
    scores = np.maximum(0, X @ W1 + b1) @ W2 + b2
    return softmax_loss(scores, y)[0] + reg / 2 * (np.sum(W1 * W1) + np.sum(W2 * W2))


def network_grads(W1, b1, W2, b2, X, y, reg=0.01):
    hidden = np.maximum(0, X @ W1 + b1)
    dscores = softmax_loss_back(softmax_loss(hidden @ W2 + b2, y)[1])
    dhidden = (dscores @ W2.T) * (hidden > 0)
    dW1 = X.T @ dhidden + reg * W1
    dW2 = hidden.T @ dscores + reg * W2
    return {"W1": dW1, "b1": dhidden.sum(axis=0), "W2": dW2, "b2": dscores.sum(axis=0)}
