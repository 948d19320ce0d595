"""Progress, warnings and dropped inputs, reported from anywhere inside a run.

Outside a run these calls do nothing, so the science can be used and tested on its own.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import astuple, dataclass, field
from typing import Any, SupportsInt

Event = dict[str, Any]
Listener = Callable[[Event], None]


@dataclass(frozen=True)
class Dropped:
    what: str
    count: int
    why: str


@dataclass
class Journal:
    """What a run has told its user so far."""

    listener: Listener
    warnings: list[str] = field(default_factory=list)
    dropped: list[Dropped] = field(default_factory=list)
    span: tuple[float, float] = (0.0, 1.0)
    percent: int = -1


_journal: ContextVar[Journal | None] = ContextVar("journal", default=None)


@contextmanager
def recording(listener: Listener = lambda event: None) -> Iterator[Journal]:
    journal = Journal(listener)
    token = _journal.set(journal)
    try:
        yield journal
    finally:
        _journal.reset(token)


def emit(event: Event) -> None:
    if journal := _journal.get():
        journal.listener(event)


def say(text: str) -> None:
    emit({"type": "message", "text": text})


def warn(text: str) -> None:
    """Tell the user something that limits the result. It is repeated in the report."""
    journal = _journal.get()
    if journal and text not in journal.warnings:
        journal.warnings.append(text)
        emit({"type": "warning", "text": text})


def drop(what: str, count: SupportsInt, why: str) -> None:
    """Record inputs that were left out: ``drop("flood points", 3, "outside the DEM")``."""
    journal, dropped = _journal.get(), Dropped(what, int(count), why)
    if journal and dropped.count and dropped not in journal.dropped:
        journal.dropped.append(dropped)
        say(f"Left out {what} ({dropped.count:,}): {why}.")


def notes() -> list[list[Any]]:
    """The warnings and drops so far, as JSON can hold them."""
    journal = _journal.get() or Journal(lambda event: None)
    return [[text] for text in journal.warnings] + [list(astuple(d)) for d in journal.dropped]


def repeat(earlier: list[list[Any]]) -> None:
    """Tell again the ``notes`` of work that this run takes over from another."""
    for note in earlier:
        if len(note) == 1:
            warn(*note)
        else:
            drop(*note)


def advance(fraction: float) -> None:
    """Report how much of the current step is done. Progress never moves back."""
    if journal := _journal.get():
        start, end = journal.span
        percent = int(100 * (start + fraction * (end - start)))
        if percent > journal.percent:
            journal.percent = percent
            emit({"type": "progress", "percent": percent})


@contextmanager
def step(label: str, start: float, end: float) -> Iterator[None]:
    """Run a named part that fills ``start`` to ``end`` (0 to 1) of the enclosing step."""
    journal = _journal.get() or Journal(lambda event: None)
    low, high = outer = journal.span
    journal.span = (low + start * (high - low), low + end * (high - low))
    if label:
        say(label)
    try:
        advance(0)
        yield
        advance(1)
    finally:
        journal.span = outer
