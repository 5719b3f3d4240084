"""The chance in a run: which examples each step sees, and the masks that Dropout gives them."""

import random
from contextlib import AbstractContextManager, nullcontext
from functools import lru_cache
from itertools import count

import numpy as np
from numpy.typing import NDArray

from ..arguments import choice, whole
from ..nn.dropout import masks_from

Indices = NDArray[np.int64]
ROWS_PER_DRAW = 4096  # a call of NumPy's generator costs more than a few hundred indices do
MAX_BATCH = 1_000_000
STREAM_GAP = 0x9E3779B97F4A7C15F39CC0605CEDC835  # 2¹²⁸/φ, the jump that NumPy's PCG64 itself uses


class Batches:
    """The batches of a run. They depend on the seed and the step's number, and on nothing else.

    So a run made in several pieces, or on either path, sees the same examples in the same order.
    """

    def __init__(self, examples: int, size: int | None, sampling: str, seed: int | None) -> None:
        self.examples = examples
        self.sampling = choice(sampling, "sampling", ("shuffle", "replacement", "cyclic"))
        self.size = examples if size is None else whole(size, "batch_size", 1)
        replaces = self.sampling == "replacement"
        if not replaces:
            self.size = min(self.size, examples)
        elif self.size > MAX_BATCH:
            raise ValueError(f"batch_size is at most {MAX_BATCH:,}, not {self.size:,}")
        self.full = self.size == examples and not replaces
        self.per_epoch = -(-examples // self.size)
        self._epoch_rows = self.per_epoch * self.size if replaces else examples
        self._epochs_per_draw = max(1, ROWS_PER_DRAW // self._epoch_rows)
        self._draw = lru_cache(maxsize=1)(self._fresh_draw)
        self.masks: Masks | None = None  # for a model with Dropout
        if seed is not None:
            self.seed = whole(seed, "seed", 0)
        else:
            self.seed = 0 if self.full or self.sampling == "cyclic" else random.getrandbits(64)

    def take(self, first: int, steps: int) -> tuple[Indices, Indices]:
        """For `steps` steps from step `first`: their rows end to end, and each batch's size.

        When every batch is the whole set, its rows are listed only once.
        """
        sizes = np.full(steps, self.size, np.int64)
        if self.full:
            return np.arange(self.examples, dtype=np.int64), sizes
        last = self.per_epoch - 1
        sizes[last - first % self.per_epoch :: self.per_epoch] = self._epoch_rows - last * self.size
        start, stop = self.rows_before(first), self.rows_before(first + steps)
        length = self._epochs_per_draw * self._epoch_rows
        pieces = [
            self._draw(number)[max(0, start - number * length) : stop - number * length]
            for number in range(start // length, -(-stop // length))
        ]
        return np.concatenate(pieces), sizes

    def rows_before(self, step: int) -> int:
        """How many examples the steps before this one have taken."""
        epochs, batches = divmod(step, self.per_epoch)
        return epochs * self._epoch_rows + batches * self.size

    def masks_of(self, example: int) -> AbstractContextManager[None]:
        """A block in which Dropout has the masks for the run's example of this number."""
        if (masks := self.masks) is None:
            return nullcontext()
        numbers = count()

        def next_mask(width: int, p: float) -> list[float]:
            kept = np.unpackbits(masks.draw(example, next(numbers), p, 1, width), count=width)
            return [*(kept / (1 - p)).tolist()]

        return masks_from(next_mask)

    def _fresh_draw(self, number: int) -> Indices:
        shape = self._epochs_per_draw, self._epoch_rows
        in_order = np.broadcast_to(np.arange(self._epoch_rows, dtype=np.int64), shape)
        if self.sampling == "cyclic":
            return in_order.ravel()
        generator = np.random.default_rng([number, self.seed])
        if self.sampling == "replacement":
            return generator.integers(self.examples, size=shape).ravel()
        return generator.permuted(in_order, axis=1).ravel()


class Masks:
    """Dropout's masks. Each depends on the seed, on how many examples the run has taken before its
    own, and on how many masks that example has had already.

    So the plain path, which draws one at a time, and the compiled one get the same masks.
    """

    def __init__(self, seed: int | None) -> None:
        seed = random.getrandbits(64) if seed is None else whole(seed, "seed", 0)
        self._bits, self._position = np.random.PCG64(np.random.SeedSequence(seed).spawn(1)[0]), 0

    def draw(self, example: int, number: int, p: float, rows: int, width: int) -> NDArray[np.uint8]:
        """The masks of this `number` for `rows` examples from `example` on, at a bit an entry."""
        words = width // 8 + 1  # a random byte for each entry, and at least one to spare
        start = number * STREAM_GAP + example * words
        self._bits.advance((start - self._position) % 2**128)
        self._position = start + rows * words
        draws = self._bits.random_raw((rows, words)).view(np.uint8)
        # A byte measures p only in 256ths. So the spare one rounds p up or down for each mask, with
        # the odds that make it right on average.
        low, rest = divmod(min(256 * p, 255), 1)
        limit = np.uint8(low) + (draws[:, -1:] < round(256 * rest)) if rest else np.uint8(low)
        return np.packbits(draws >= limit).reshape(rows, words)[:, : -(-width // 8)]
