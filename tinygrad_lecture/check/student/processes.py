"""Running each task in a process of its own, so that it can spoil no result but its own."""

from __future__ import annotations

import contextlib
import json
import multiprocessing
import os
import shutil
import signal
import sys
import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from functools import partial
from multiprocessing import util
from multiprocessing.connection import wait
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from ...files import write_atomically
from .containment import describe, silenced

_GLANCE = 0.02  # seconds between looks at the clock and at the memory in use
_LONGEST_SOCKET_FOLDER = 70  # a socket's whole path has room for about 100 characters

Save = Callable[[dict[str, Any]], None]
# A task saves its result, as data for JSON, and may later save a better one. The last one saved
# counts, whatever then becomes of the process.
Task = Callable[[Save], None]


class Limits(NamedTuple):
    """What each task may use, and how many run at a time."""

    seconds: float
    megabytes: float
    jobs: int


class Stopped(NamedTuple):
    """In place of a result, why there is none."""

    cause: str


def run_each(
    tasks: Iterable[Task], limits: Limits, preload: Sequence[str], scratch: Path
) -> Generator[Any, None, None]:
    """Each task's result or `Stopped`, in order. `preload` names modules that all will import."""
    context = _context(preload)
    waiting, running, finished = deque(enumerate(tasks)), dict[int, _Job](), dict[int, Any]()
    try:
        for turn in range(len(waiting)):
            while turn not in finished:
                while waiting and len(running) < limits.jobs:
                    k, task = waiting.popleft()
                    running[k] = _Job(context, task, limits, scratch / str(k))
                wait([job.process.sentinel for job in running.values()], _GLANCE)
                for k, job in list(running.items()):
                    if cause := job.reason_to_stop():
                        finished[k] = running.pop(k).stop() or Stopped(cause)
            yield finished.pop(turn)
    finally:
        for job in running.values():
            job.stop()


def _context(preload: Sequence[str]) -> Any:
    if sys.platform == "win32":
        return multiprocessing.get_context("spawn")
    # A fork server starts a process in milliseconds, with the checker already imported.
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__, *preload])
    if len(usual := tempfile.gettempdir()) > _LONGEST_SOCKET_FOLDER:
        tempfile.tempdir = "/tmp"
        util.get_temp_dir()  # where the server's socket goes, from now on
        tempfile.tempdir = usual
    return context


class _Job:
    def __init__(self, context: Any, task: Task, limits: Limits, scratch: Path) -> None:
        self.limits, self.scratch = limits, scratch
        (scratch / "work").mkdir(parents=True)
        self.process = context.Process(target=_work, args=(task, scratch))
        # A new Python imports from the folder that it starts in, where a student's random.py may
        # be. This one is empty, and takes any file that the task writes.
        with contextlib.chdir(scratch / "work"):
            self.process.start()
        self.deadline = time.monotonic() + limits.seconds

    def reason_to_stop(self) -> str:
        """Nothing, while it is still running within its limits."""
        seconds, megabytes, _ = self.limits
        if not self.process.is_alive():
            return f"it ended Python, with status {self.process.exitcode}"
        if time.monotonic() > self.deadline:
            return f"it was stopped after {seconds:g} s (see --timeout)"
        with contextlib.suppress(psutil.Error):  # it has just ended
            if psutil.Process(self.process.pid).memory_info().rss > megabytes * 2**20:
                return f"it was stopped at {megabytes:g} MB (see --memory)"
        return ""

    def stop(self) -> Any:
        """End the process and any that it started, and give what it saved, if anything."""
        if self.process.is_alive():
            _end_children(self.process.pid)
            self.process.kill()
        _end_group(self.process.pid)
        self.process.join()
        self.process.close()
        result, cause = self.scratch / "result", self.scratch / "cause"
        try:
            if result.exists():  # JSON, since to unpickle it would be to trust it
                return json.loads(result.read_bytes())
            return Stopped(json.loads(cause.read_bytes())) if cause.exists() else None
        finally:
            shutil.rmtree(self.scratch, ignore_errors=True)


def _work(task: Task, scratch: Path) -> None:
    """In the new process: run the task, save what came of it, and end whatever is still going."""
    if sys.platform != "win32":
        os.setsid()  # its children join this group, and can be found when it has gone
        threading.Thread(target=_end_with_the_command, daemon=True).start()
    os.environ["MPLBACKEND"] = "Agg"
    sys.dont_write_bytecode = True
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in range(3):
        os.dup2(nowhere, stream)
    try:
        with silenced():
            task(partial(_save, scratch / "result"))
    except BaseException as error:
        cause = str(error) if type(error) is ValueError else f"it {describe(error)}"
        _save(scratch / "cause", cause)
    _end_children(os.getpid())
    os._exit(0)


def _save(path: Path, data: object) -> None:
    write_atomically(path, json.dumps(data))  # the process may be ended at any moment


def _end_with_the_command() -> None:
    if command := multiprocessing.parent_process():
        command.join()
        _end_group(os.getpid())


def _end_group(pid: int) -> None:
    if sys.platform != "win32":
        with contextlib.suppress(OSError):  # nothing is left of it
            os.killpg(pid, signal.SIGKILL)


def _end_children(pid: int) -> None:
    with contextlib.suppress(psutil.Error):
        for child in psutil.Process(pid).children(recursive=True):
            child.kill()
