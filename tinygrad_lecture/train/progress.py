"""A progress bar for long runs."""

import time
from typing import Any

PATIENCE = 2.0  # seconds before a bar appears


class Progress:
    """Shows a bar once a run has lasted a while. Shorter runs do not even import tqdm."""

    def __init__(self, steps: int, wanted: bool) -> None:
        self._steps, self._wanted = steps, wanted
        self._start = time.monotonic()
        self._bar: Any = None

    def show(self, done: int, loss: float) -> None:
        """Note that `done` steps are made, the last with this `loss`."""
        if self._bar is None:
            if not self._wanted or done == self._steps or time.monotonic() < self._start + PATIENCE:
                return
            from tqdm.auto import tqdm

            self._bar = tqdm(total=self._steps, initial=done, unit="step", leave=False)
        self._bar.set_postfix_str(f"loss {loss:.4g}", refresh=False)
        self._bar.update(done - self._bar.n)

    def close(self) -> None:
        """Remove the bar."""
        if self._bar is not None:
            self._bar.close()
