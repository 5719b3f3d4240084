"""Setting and marking homework for a class: the time, and what work that is not one's own earns.

Run it from a checkout, since the students who work by hand are those of the tests.
"""

import json
import sys
import tempfile
import time
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
from timing import duration, machine, print_table

sys.path.insert(0, str(Path(__file__).parent.parent))
from tests.homework.students import ROUNDINGS, by_hand
from tinygrad_lecture import lecture

IDS = [f"s{k:04}" for k in range(int(sys.argv[1]) if sys.argv[1:] else 200)]
KINDS = [("relu", "linear"), ("tanh", "linear"), ("sigmoid", "sigmoid")]


def share(grades):
    return f"{np.mean([marks.score / marks.out_of for marks in grades.values()]):.1%}"


def commonest(values):
    """The answer that most students have, to two decimals."""
    return json.loads(Counter(json.dumps(v.round(2).tolist()) for v in values).most_common(1)[0][0])


def row(activation, output):
    def homework():
        return lecture.Homework(
            [2, 3, 2, 1], IDS, "benchmark", activation=activation, output=output
        )

    start = time.perf_counter()
    with tempfile.TemporaryDirectory() as folder:
        (problems := homework()).save(folder)
    setting = time.perf_counter() - start

    own = {s: by_hand(problems[s], *ROUNDINGS[k % len(ROUNDINGS)]) for k, s in enumerate(IDS)}
    start = time.perf_counter()
    grades = homework().mark(own)  # a new one, as a week later: it makes the problems again
    marking = time.perf_counter() - start

    friends = problems.mark({s: own[IDS[k - 1]] for k, s in enumerate(IDS)})
    right = [problem.answers() for problem in problems.values()]
    guess = {name: commonest(answers[name] for answers in right) for name in right[0]}
    guessed = problems.mark(dict.fromkeys(IDS, guess))
    hits = Counter(name for marks in guessed.values() for name, m in marks.items() if m.score)
    [(name, most)] = hits.most_common(1)
    return (
        f"{activation}, {output}",
        *map(duration, (setting, marking)),
        *map(share, (grades, friends, guessed)),
        f"`{name}`, {most / len(IDS):.0%}",
    )


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "Hardly any answer")  # true of the copied and guessed ones
    print(machine("numpy"))
    header = ["Units", "Set", "Mark", "Own work", "A friend's", "Best guesses", "Easiest to guess"]
    print_table(header, (row(*kind) for kind in KINDS))
