import numpy as np
import pandas as pd
import pytest

from tinygrad_lecture.train import datasets

CLASSES = [datasets.blobs, datasets.circle, datasets.xor, datasets.moons, datasets.spiral]


@pytest.mark.parametrize("make", [*CLASSES, datasets.plane, datasets.hills])
def test_the_seed_decides_the_data(make):
    X, T = make(50, seed=1)
    assert X.shape == (50, 2) and T.shape == (50,)
    assert np.array_equal(X, make(50, seed=1)[0]) and np.array_equal(T, make(50, seed=1)[1])
    assert not np.array_equal(X, make(50, seed=2)[0])


@pytest.mark.parametrize("make", CLASSES)
def test_classes_are_even_shuffled_and_apart(make):
    X, T = make(400, noise=0)
    assert np.bincount(T).tolist() == [200, 200]
    assert 30 < T[:100].sum() < 70
    distance = np.linalg.norm(X[:, None] - X, axis=2) + 9 * np.eye(400)
    assert np.array_equal(T[distance.argmin(axis=1)], T)


def test_shapes_are_the_ones_described():
    X, T = datasets.xor(noise=0)
    assert np.array_equal(T, (X[:, 0] > 0) != (X[:, 1] > 0))
    X, T = datasets.circle(noise=0)
    assert np.array_equal(T, np.hypot(*X.T) < 1)
    X, T = datasets.plane(5000, noise=0.3)
    assert np.std(T - X.sum(axis=1) / 4) == pytest.approx(0.3, rel=0.05)
    assert np.bincount(datasets.blobs(100, classes=5)[1]).tolist() == [20] * 5


def test_split_keeps_each_example_once_with_its_target():
    (X, T), (X_test, T_test) = datasets.split(np.arange(10) * 2, np.arange(10), test=0.3)
    assert len(T_test) == 3 and sorted([*T, *T_test]) == list(range(10))
    assert np.array_equal(X, 2 * T) and np.array_equal(X_test, 2 * T_test)


def test_split_keeps_a_frames_names():
    frame = pd.DataFrame({"x": [2, 4, 6], "t": [1, 2, 3]}, index=[7, 0, 5])
    for X, T in datasets.split(frame[["x"]], frame["t"]):
        assert X["x"].equals(2 * T) and T.equals(frame["t"][T.index])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: datasets.moons(1), "2 or more"),
        (lambda: datasets.moons(10**12), "to 10,000,000"),
        (lambda: datasets.split(pd.Series([1, 2])[::-1], pd.Series([1, 2])), "different orders"),
        (lambda: datasets.moons(10.5), "whole number"),
        (lambda: datasets.moons(noise=-1), "noise"),
        (lambda: datasets.blobs(classes=1), "classes"),
        (lambda: datasets.split([1, 2], [1]), "2 example.* 1"),
        (lambda: datasets.split([1, 2], [1, 2], test=30), "fraction"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
