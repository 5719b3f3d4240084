"""A progress bar for long runs."""

import sys
import time
from typing import Any

PATIENCE = 2.0  # seconds that a run may take without a bar
GLIMPSE = 0.1  # of that time, after which the pace of the plain path is known


class Progress:
    """Shows a bar for a long run. Shorter runs do not even import tqdm."""

    def __init__(self, steps: int, wanted: bool = False) -> None:
        self.done, self.why_plain = 0, ""
        self._steps, self._wanted = steps, wanted
        self._start = time.monotonic()
        self._bar: Any = None
        self._told = ""

    def show(self, done: float, loss: float | None = None) -> None:
        """Note that `done` steps are made, the last with this `loss`. A part of a step counts."""
        self.done = int(done)
        if self._bar is None:
            if not self._wanted or done == self._steps or not self._is_long(done):
                return
            from tqdm.auto import tqdm

            self._bar = tqdm(total=self._steps, initial=self.done, unit="step", leave=False)
        if self.why_plain != self._told:
            self._told = self.why_plain
            self._bar.set_description_str("not compiled")
            self._bar.write(f"fit is not compiled, and so is slow: {self._told}", file=sys.stderr)
        if loss is not None:
            self._bar.set_postfix_str(f"loss {loss:.4g}", refresh=False)
        self._bar.update(self.done - self._bar.n)

    def close(self) -> None:
        """Remove the bar."""
        if self._bar is not None:
            self._bar.close()

    def _is_long(self, done: float) -> bool:
        elapsed = time.monotonic() - self._start
        if self.why_plain and elapsed >= GLIMPSE * PATIENCE:
            return elapsed * self._steps >= PATIENCE * done
        return elapsed >= PATIENCE
