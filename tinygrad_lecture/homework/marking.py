"""Marking answers: rounding is allowed, slips are named, and a mistake counts only once."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..record import Array
from ..show.text.numbers import tidy
from .marks import Mark, Marks
from .parsing import read_answer
from .questions import Known, Question, decimals_needed
from .rounding import SLACK, STUDENTS, Results, has_two_figures

TRANSPOSED = "it is transposed: a row belongs to a receiving unit, a column to a sending one"
ROUGH = "rounding could explain how far off it is, but so could a slip. Keep more decimals"
NO_UPDATE = "these are the old numbers: the update is missing, or was rounded away"
_NO_GRADIENT = "these are the old numbers, which show no method: your gradient should not be 0"
_NO_MINUS = ". Brackets are read as a vector's, not as a minus sign"
_AGAIN = "work it through again"
UNFOUNDED = "it follows from your earlier answers, but those do not come from this sheet's numbers"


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
    question = Question("", "", wanted, lambda known: allowed)
    result = _mark(question, answer, allowed, allowed, [], []).mark
    if result.verdict == "wrong" and hint:
        return replace(result, comment=f"{result.comment}. Hint: {hint}")
    return result


def mark_all(questions: Sequence[Question], answers: Mapping[str, Any]) -> Marks:
    """Mark the answers given. The questions are worked twice: rightly, and from those answers."""
    marks = Marks()
    marks.out_of = len(questions)
    sound: dict[str, Results] = {}
    own: dict[str, Results] = {}
    mistaken: dict[str, list[str]] = {}  # for each result in `own`, the mistakes behind it
    strays = 0
    for question in questions:
        if len(marks) == len(answers):
            break
        name, reader = question.name, _Reader(own)
        with np.errstate(all="ignore"):  # a wild answer may overflow what follows from it
            sound[name] = question.rule(sound).written_down(name)
            own[name] = question.rule(reader).written_down(name)
            causes = list(dict.fromkeys(c for used in reader.used for c in mistaken[used]))
            mistaken[name] = causes
            if name not in answers:
                continue
            marks[name], given, stray = _mark(
                question, answers[name], sound[name], own[name], causes, [own, sound]
            )
            strays += stray
            if given is not None:
                own[name] = own[name].pinned(given, _room(given))
                if (verdict := marks[name].verdict) in ("right", "wrong", "rough"):
                    mistaken[name] = [] if verdict == "right" else [question.symbol]

    # z = σ(a) and δ·z hold on any consistent paper, such as a friend's or one full of ones. So
    # nothing is carried where the steps that take this sheet's numbers mostly come from nowhere.
    worked = sum(marks[q.name].score for q in questions if q.uses_sheet and q.name in marks)
    if strays > max(worked, 2):
        marks.fits_sheet = False
        for name, result in marks.items():
            if result.verdict == "carried":
                marks[name] = Mark(result.symbol, "wrong", UNFOUNDED)
    return marks


class _Reader(dict[str, Results]):
    """Earlier results, noting which of them a rule uses."""

    def __init__(self, known: Known) -> None:
        super().__init__(known)
        self.used: list[str] = []

    def __getitem__(self, name: str) -> Results:
        self.used.append(name)
        return super().__getitem__(name)


class _Marked(NamedTuple):
    mark: Mark
    given: Array | None = None  # the answer, if it can be put in the right shape
    stray: bool = False  # neither a known slip nor half right


def _mark(
    question: Question,
    answer: Any,
    sound: Results,
    own: Results,
    causes: Sequence[str],
    workings: Sequence[Known],
) -> _Marked:
    symbol, right = question.symbol, question.right
    try:
        given = read_answer(answer, right.size)
    except ValueError as error:
        return _Marked(Mark(symbol, "unreadable", str(error)))
    if np.isnan(given).all():
        return _Marked(Mark(symbol, "blank", "" if symbol else "put your answer in place of ..."))
    shape, has = np.squeeze(right).shape, np.squeeze(given).shape
    if given.size != right.size or (has != shape and len(has) > 1):
        if has != shape[::-1]:
            comment = f"it should have {_size(right)}, not {_size(given)}"
            return _Marked(Mark(symbol, "wrong", comment))
        turned = np.squeeze(given).T
        fine = (_agrees(turned, sound, question) | _agrees(turned, own, question)).all()
        comment = TRANSPOSED if fine else f"{TRANSPOSED}. Check its entries too"
        return _Marked(Mark(symbol, "wrong", comment, TRANSPOSED), turned)
    given = given.reshape(right.shape)

    if _is_idle(given, question):
        if isinstance(question.idle, np.ndarray):
            slip = "" if np.allclose(own.unrounded, question.idle, 0, 1e-12) else NO_UPDATE
            return _Marked(Mark(symbol, "wrong", slip or _NO_GRADIENT, slip), given)
        if own.unrounded.any():
            slips = _slips(question, [], workings)
            slip = next((text for text, slipped in slips if not slipped.unrounded.any()), "")
            return _Marked(Mark(symbol, "wrong", slip or _AGAIN, slip), given, not slip)
        if causes:
            comment = f"0 shows no method: look again at your {' and '.join(causes)}"
            return _Marked(Mark(symbol, "wrong", comment), given)
        # What is left is a 0 that comes of rounding earlier answers, which is fair if allowed.
        if decimals_needed([question]) > 2:
            return _Marked(Mark(symbol, "rough", ROUGH), given)

    is_sound = _agrees(given, sound, question)
    agrees = is_sound | _agrees(given, own, question)
    if agrees.all():
        if np.isnan(given).any():
            return _Marked(Mark(symbol, "blank", "right so far, but entries are missing"), given)
        if causes and not is_sound.all():
            comment = f"the method is right, but it builds on your {' and '.join(causes)}"
            return _Marked(Mark(symbol, "carried", comment), given)
        exact = Results.exactly(right).allow(given).all()
        comment = (
            "" if exact else f"unrounded, it is {_listed(right, decimals_needed([question]) + 2)}"
        )
        return _Marked(Mark(symbol, "right", comment), given)

    possible = agrees | sound.allow(given, _room(given)) | own.allow(given, _room(given))
    if possible.all():
        return _Marked(Mark(symbol, "rough", ROUGH), given)
    for text, slipped in _slips(question, [own, sound], workings):
        if _agrees(given, slipped.written_down(question.name), question).all():
            bracketed = "sign" in text and re.fullmatch(r"\([\d.,]+\)", str(answer).strip())
            return _Marked(Mark(symbol, "wrong", text + _NO_MINUS * bool(bracketed), text), given)
    where = _places(~possible)
    telling = given != question.idle  # anyone can match a 0
    stray = 2 * np.sum(possible & telling) < np.sum(telling)
    return _Marked(Mark(symbol, "wrong", "a new mistake: " * bool(causes) + where), given, stray)


def _slips(
    question: Question, results: Sequence[Results], workings: Sequence[Known]
) -> Iterator[tuple[str, Results]]:
    """What to tell the student, and what they would have got, for each known slip."""
    for text, rule in question.slips.items():
        for known in workings:
            yield text, rule(known)
    for result in results:
        yield "the sign is flipped", -result
        if question.right.ndim == 2 and question.shape[0] == question.shape[1] > 1:
            yield TRANSPOSED, result.transposed()


def _agrees(given: Array, results: Results, question: Question) -> Any:
    """For each entry, whether it is blank, cut off, or within a third and what rounding can give.

    Of an update it is the change that must be within a third, since the rest is on the sheet.
    """
    room = _fair_room(given, question)
    digit = 2 * np.minimum(room, 0.005)
    near: Any = False
    cut_off: Any = False  # as 0.66 is from ⅔
    for wanted in np.moveaxis(results.careful, -1, 0):
        third = 0.34 * np.abs(wanted - question.idle)
        near |= np.abs(given - wanted) <= third + room + _noise(given)
        cut_off |= (given * (wanted - given) >= 0) & (np.abs(wanted - given) < 0.999 * digit)
    return np.isnan(given) | cut_off | (near & results.allow(given, room))


def _is_idle(given: Array, question: Question) -> bool:
    """Whether the answer is all zeros, or the old weights, where the right one is not."""
    moved = np.abs(given - question.idle)
    unmoved = (moved <= _fair_room(given, question) + _noise(given)).all()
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
    if wrong.all():
        return _AGAIN
    places = [
        f"row {place[0]}, column {place[1]}" if len(place) == 2 else f"entry {place[0]}"
        for place in np.argwhere(np.squeeze(wrong)) + 1
    ]
    more = f" and {len(places) - 4} more" if len(places) > 4 else ""
    return f"look again at {'; '.join(places[:4])}{more}"
