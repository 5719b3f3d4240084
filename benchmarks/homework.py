"""Homework for a class: the time to set and mark it, and how fair the marks are from both sides.

Run it from a checkout, since the students who work by hand are those of the tests.
The argument is the number of students, 200 by default.
"""

import random
import sys
import tempfile
import time
import warnings
from collections import defaultdict
from itertools import cycle
from pathlib import Path

import numpy as np
from timing import duration, machine, print_table

sys.path.insert(0, str(Path(__file__).parent.parent))
from tests.homework.students import (
    KINDS,
    MISTAKES,
    ROUNDINGS,
    by_hand,
    unearned_papers,
    with_one_mistake,
)
from tinygrad_lecture import lecture

IDS = [f"s{k:04}" for k in range(int(sys.argv[1]) if sys.argv[1:] else 200)]
HABITS = dict(zip(IDS, cycle(ROUNDINGS)))


def new_homework(activation, output):
    return lecture.Homework([2, 3, 2, 1], IDS, "benchmark", activation=activation, output=output)


def scores(homework, papers):
    return np.array([marks.score for marks in homework.mark(papers).values()])


def speed(kind):
    start = time.process_time()
    with tempfile.TemporaryDirectory() as folder:
        (homework := new_homework(*kind)).save(folder)
    setting = time.process_time() - start

    papers = {s: by_hand(homework[s], *HABITS[s]) for s in IDS}
    start = time.process_time()
    earned = scores(new_homework(*kind), papers)  # as a week later: it makes the problems again
    return {
        "Setting": duration(setting),
        "Marking": duration(time.process_time() - start),
        "Right work: full marks": f"{np.mean(earned == 22):.1%}",
    }


def one_mistake(homework):
    """At each step a quarter of the class goes wrong, in all the ways of `MISTAKES`."""
    source, spared = random.Random(0), {}
    for where in homework[IDS[0]].answers():
        marks = [
            homework[s].check(**with_one_mistake(homework[s], HABITS[s], where, mistake))
            for s, mistake in zip(source.sample(IDS, len(IDS) // 4), cycle(MISTAKES.values()))
        ]
        spared[where] = np.mean([each.score >= 20 for each in marks])
    worst = min(spared, key=spared.get)
    return {
        "One mistake: 20 or more": f"{np.mean(list(spared.values())):.1%}",
        "The same, at the worst step": f"{spared[worst]:.1%} (`{worst}`)",
    }


def unearned(homework):
    source, papers = np.random.default_rng(0), defaultdict(dict)
    for k, s in enumerate(IDS):
        friends = homework[IDS[k - 1]]
        for name, paper in unearned_papers(homework[s], friends, HABITS[s], source).items():
            papers[name][s] = paper
    return {
        f"Mean of 22: {name}": f"{scores(homework, papers[name]).mean():.2f}" for name in papers
    }


def column(kind):
    homework = new_homework(*kind)
    return speed(kind) | one_mistake(homework) | unearned(homework)


if __name__ == "__main__":
    warnings.filterwarnings("ignore", category=UserWarning)  # of papers that do not fit their sheet
    print(machine("numpy"))
    columns = [column(kind) for kind in KINDS]
    header = [f"{len(IDS):,} students", *(activation for activation, _ in KINDS)]
    print_table(header, ([name, *(each[name] for each in columns)] for name in columns[0]))
