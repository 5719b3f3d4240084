import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tinygrad_lecture.train.sampling import Batches


def test_cyclic_goes_in_order_and_ends_each_epoch_short():
    rows, sizes = Batches(5, 2, "cyclic", None).take(0, 4)
    assert (rows.tolist(), sizes.tolist()) == ([0, 1, 2, 3, 4, 0, 1], [2, 2, 1, 2])


def test_shuffle_sees_each_example_once_an_epoch_in_a_new_order():
    epochs = Batches(50, 7, "shuffle", 0).take(0, 8 * 200)[0].reshape(200, 50)
    assert (np.sort(epochs) == np.arange(50)).all()
    assert len(np.unique(epochs, axis=0)) == 200


def test_replacement_is_uniform_and_may_exceed_the_set():
    rows, sizes = Batches(4, 10, "replacement", 0).take(0, 4000)
    assert set(sizes) == {10}
    assert np.bincount(rows) / len(rows) == pytest.approx([0.25] * 4, abs=0.01)


@pytest.mark.parametrize("sampling", ["shuffle", "cyclic"])
def test_a_batch_larger_than_the_set_is_the_whole_set(sampling):
    rows, sizes = Batches(3, 10, sampling, 0).take(5, 2)
    assert (rows.tolist(), sizes.tolist()) == ([0, 1, 2], [3, 3])


@given(
    st.integers(50, 6000),
    st.integers(1, 49),
    st.sampled_from(["shuffle", "replacement", "cyclic"]),
    st.integers(1, 400),
    st.integers(1, 400),
)
def test_pieces_join_into_one_run(examples, size, sampling, first, second):
    whole, start, rest = (
        Batches(examples, size, sampling, 7).take(*span)
        for span in ((0, first + second), (0, first), (first, second))
    )
    for k in (0, 1):
        assert np.array_equal(whole[k], np.concatenate([start[k], rest[k]]))
    assert len(whole[0]) == whole[1].sum()


def test_without_a_seed_it_follows_random_seed():
    def draw(seed):
        random.seed(seed)
        return Batches(30, 5, "shuffle", None).take(0, 6)[0].tolist()

    assert draw(1) == draw(1) != draw(2)
