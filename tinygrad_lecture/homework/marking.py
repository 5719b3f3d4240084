"""Marking answers: rounding is allowed, known mistakes are named, and each costs one mark.

An activation, a product or an update holds on any consistent paper, even a copied one. Only the
steps that use the sheet's weights show work. So a mistake is carried forward if at least half of
the numbers given for those steps follow from the weights.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..record import Array
from ..show.text.numbers import tidy
from .marks import Mark, Marks
from .parsing import read_answer
from .questions import Question, decimals_needed
from .rounding import SLACK, STUDENTS, Results, has_two_figures

TRANSPOSED = "it is transposed: a row belongs to a receiving unit, a column to a sending one"
ROUGH = "rounding could explain how far off it is, but so could a mistake. Keep more decimals"
UNFOUNDED = "it follows from your earlier answers, but too few of those follow from the weights"


def mark(answer: Any, right: Any, hint: str = "") -> Mark:
    """Mark one number, vector or matrix against the `right` one, without giving that away.

    A blank (`...` or None) is not an error. Rounding is allowed, and so is about 1% for rounding
    on the way, but never one whole number for another. `hint` is shown with a wrong answer.

    >>> mark("1/4", 0.25)
    ✓ right
    >>> mark(0.33, 1 / 3)
    ✓ right: unrounded, it is 0.3333
    """
    wanted = read_answer(right, 0)
    if np.isnan(wanted).any() or not wanted.size:
        raise ValueError("the right answer must be a number, a vector or a matrix, without blanks")
    whole = np.isclose(wanted, wanted.round(), 0, 1e-9)
    room = np.clip(0.01 * np.abs(wanted), 1e-9 * whole, np.where(whole, 0.25, np.inf))
    allowed = Results(wanted[..., None] + room[..., None] * np.resize([0, 0, -1, 1], STUDENTS))
    question, working = Question("", "", wanted, lambda known: allowed, []), _Working([])
    working.results[""] = allowed  # as it is, with no more rounding
    result = _mark(question, answer, working, working, []).mark
    if result.verdict == "wrong" and hint:
        return replace(result, comment=f"{result.comment}. Hint: {hint}")
    return result


@np.errstate(all="ignore")  # a wild answer may overflow what follows from it
def mark_all(questions: Sequence[Question], answers: Mapping[str, Any]) -> Marks:
    """Mark the answers given. The questions are worked twice: rightly, and from those answers."""
    marks = Marks()
    marks.out_of = len(questions)
    sound, own = _Working(questions), _Working(questions)
    mistakes: dict[str, list[str]] = {"z1": []}  # behind each result of `own`
    skipped: set[str] = set()  # steps with weights that were left out: the next answer shows them
    evidence: list[bool] = []  # for each number from such steps, whether it follows from them
    for question in questions:
        name = question.name
        mistakes[name] = list(dict.fromkeys(m for used in question.uses for m in mistakes[used]))
        mark, given, follows = _mark(question, answers.get(name), sound, own, mistakes[name])
        if name in answers:
            marks[name] = mark
        if question.uses_weights or skipped.intersection(question.uses):
            if given is None or np.isnan(given).any():
                skipped.add(name)
            if given is not None:
                anyone_could = np.isnan(given) | (follows & (given == question.idle))
                evidence += np.broadcast_to(follows, given.shape)[~anyone_could].tolist()
        if given is None:
            continue
        if mark.verdict == "wrong" and name.startswith(("delta", "grad")) and not given.any():
            continue  # going on from those zeros would give the backward pass for nothing
        own.written[name] = given
        if mark.verdict in ("right", "wrong", "rough"):
            mistakes[name] = [] if mark else [question.symbol]

    if evidence.count(False) > max(1, len(evidence) / 2):  # a lone neuron has only one such number
        for name, mark in marks.items():
            if mark.verdict == "carried":
                marks[name], marks.fits_sheet = Mark(mark.symbol, "wrong", UNFOUNDED), False
    return marks


class _Working(dict[str, Results]):
    """The numbers to go on from after each question. They are worked out only when asked for."""

    def __init__(self, questions: Sequence[Question]) -> None:
        self.rules = {question.name: question.rule for question in questions}
        self.written: dict[str, Array] = {}  # answers, which take the place of the results
        self.results: dict[str, Results] = {}

    def result(self, name: str) -> Results:
        """What a question's rule gives from the numbers before it."""
        if name not in self.results:
            self.results[name] = self.rules[name](self).written_down(name)
        return self.results[name]

    def __missing__(self, name: str) -> Results:
        result, given = self.result(name), self.written.get(name)
        self[name] = result if given is None else result.pinned(given, _room(given))
        return self[name]


class _Marked(NamedTuple):
    mark: Mark
    given: Array | None = None  # the answer, if it can be put in the right shape
    follows: Any = None  # for each entry, whether the rule or a known mistake in it gives that


def _mark(
    question: Question, answer: Any, sound: _Working, own: _Working, mistakes: Sequence[str]
) -> _Marked:
    """Read an answer, and mark it if it has the right shape."""
    symbol, right = question.symbol, question.right
    try:
        given = read_answer(answer, right.size)
    except ValueError as error:
        return _Marked(Mark(symbol, "unreadable", str(error)))
    if np.isnan(given).all():
        return _Marked(Mark(symbol, "blank", "" if symbol else "put your answer in place of ..."))
    shape, has = np.squeeze(right).shape, np.squeeze(given).shape
    if given.size == right.size and (has == shape or len(has) < 2):
        return _mark_numbers(question, given.reshape(right.shape), sound, own, mistakes)
    if has != shape[::-1]:
        return _Marked(Mark(symbol, "wrong", f"it should have {_size(right)}, not {_size(given)}"))
    turned = _mark_numbers(question, np.squeeze(given).T, sound, own, mistakes)
    comment = TRANSPOSED if turned.mark.score else f"{TRANSPOSED}. Check its entries too"
    return turned._replace(mark=Mark(symbol, "wrong", comment, TRANSPOSED))


def _mark_numbers(
    question: Question, given: Array, sound: _Working, own: _Working, mistakes: Sequence[str]
) -> _Marked:
    name, room = question.name, _fair_room(given, question)

    def marked(verdict: str, comment: str, slip: str = "", follows: Any = True) -> _Marked:
        if verdict in ("right", "carried") and np.isnan(given).any():
            verdict, comment = "blank", "right so far, but entries are missing"
        return _Marked(Mark(question.symbol, verdict, comment, slip), given, follows)

    def agrees(results: Results) -> Any:
        return _agrees(given, room, results, question.idle)

    # Zeros, or the old weights, are never right for being close. They must be what the rule gives.
    idle = _is_idle(given, room, question) and (
        bool(mistakes) or not np.allclose(own.result(name).unrounded, question.idle, 0, 1e-12)
    )
    exact = Results.exactly(question.right)
    if not idle and exact.allow(given).all():
        return marked("right", "")
    possible = agrees(exact)  # most answers do, and then no students need to be simulated
    if not possible.all():
        possible |= agrees(sound.result(name))
    is_right = possible.all() and not idle
    if not is_right:
        possible |= agrees(own.result(name))
    if possible.all() and mistakes and not is_right:
        earlier = " and ".join(mistakes)
        return marked("carried", f"the method is right, but it builds on your {earlier}")
    if possible.all() and not idle:
        digits = decimals_needed([question]) + 2
        return marked("right", f"unrounded, it is {_listed(question.right, digits)}")

    for working in sound, own:
        possible |= working.result(name).allow(given, _room(given))
    if possible.all() and not idle:
        return marked("rough", ROUGH)
    for text, slipped in _slips(question, [own, sound]):
        if agrees(slipped.written_down(name)).all():
            return marked("wrong", text, text)
    where = _places(~possible)
    return marked("wrong", f"a new mistake: {where}" if mistakes else where, follows=possible)


def _slips(question: Question, workings: Sequence[_Working]) -> Iterator[tuple[str, Results]]:
    """What to tell the student, and what they would have got, for each known mistake."""
    for text, rule in question.slips.items():
        for working in workings:
            yield text, rule(working)
    for working in workings:
        yield "the sign is flipped", -working.result(question.name)
        if question.right.ndim == 2 and question.shape[0] == question.shape[1] > 1:
            yield TRANSPOSED, working.result(question.name).transposed()


def _agrees(given: Array, room: Array, results: Results, idle: Array | float) -> Any:
    """For each entry, whether it is blank, cut off, or within a third and what rounding can give.

    Of an update it is the change that must be within a third, since the rest is on the sheet.
    """
    wanted = np.moveaxis(results.careful, -1, 0)
    off = np.abs(given - wanted)
    near = off <= 0.34 * np.abs(wanted - idle) + room + _noise(given)
    digit = 2 * np.minimum(room, 0.005)
    cut_off = (given * (wanted - given) >= 0) & (off < 0.999 * digit)  # as 0.66 is from ⅔
    return np.isnan(given) | cut_off.any(axis=0) | (near.any(axis=0) & results.allow(given, room))


def _is_idle(given: Array, room: Array, question: Question) -> bool:
    """Whether the answer is all zeros, or the old weights, where the right one is not."""
    moved = np.abs(given - question.idle)
    unmoved = (moved <= room + _noise(given)).all()
    return bool(question.change and unmoved and moved.max() < np.abs(given - question.right).max())


def _noise(given: Array) -> Array:
    return SLACK / 10 * np.abs(given) + 1e-12


def _fair_room(given: Array, question: Question) -> Array:
    """`_room`, as far as it is fair: two decimals, or two figures, or as many as show the work."""
    unit = min(0.01, 10.0 ** math.floor(math.log10(2 * question.change or 1) + 1e-9))
    coarse = has_two_figures(given) and unit == 0.01
    return np.minimum(_room(given), np.where(coarse & (np.abs(given) >= 1), 0.05, unit / 2))


def _room(given: Array) -> Array:
    """How far each entry may be from the number that it was rounded from.

    A whole number counts as having one decimal. A 0 shows nothing itself, so it counts as having
    two, or one if nothing beside it has more.
    """
    scaled = np.abs(given)[..., None] * 10.0 ** np.arange(1, 13)
    is_whole = np.abs(scaled - scaled.round()) <= SLACK / 10 * scaled
    decimals = np.where(is_whole.any(axis=-1), is_whole.argmax(axis=-1) + 1, 12)
    nonzero = np.abs(given) > 0
    decimals[~nonzero] = min(2, decimals[nonzero].max()) if nonzero.any() else 2
    return np.asarray(0.5 * 10.0**-decimals)


def _size(array: Array) -> str:
    if np.squeeze(array).ndim > 1:
        return " × ".join(map(str, array.shape)) + " entries"
    return "1 number" if array.size == 1 else f"{array.size} numbers"


def _listed(array: Array, digits: int) -> str:
    if array.size == 1:
        return tidy(array.item(), digits)
    return f"[{', '.join(_listed(part, digits) for part in np.squeeze(array))}]"


def _places(wrong: Any) -> str:
    if wrong.all() or not wrong.any():
        return "work it through again"
    places = [
        f"row {place[0]}, column {place[1]}" if len(place) == 2 else f"entry {place[0]}"
        for place in np.argwhere(np.squeeze(wrong)) + 1
    ]
    more = f" and {len(places) - 4} more" if len(places) > 4 else ""
    return f"look again at {'; '.join(places[:4])}{more}"
