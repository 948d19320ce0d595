"""Progress, warnings and dropped inputs, reported from anywhere inside a run.

Outside a run they go to ``warnings`` and ``logging``, so the science can be used on its own.
"""

import logging
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import astuple, dataclass, field, replace
from typing import Any, SupportsInt

from floodxai.runtime.errors import FloodXAIWarning

Event = dict[str, Any]
Listener = Callable[[Event], None]


@dataclass(frozen=True)
class Dropped:
    what: str
    count: int
    why: str


@dataclass(frozen=True)
class Places:
    """The points that a warning is about. ``name`` is the input that takes them back, once edited.

    Each row has a ``longitude``, a ``latitude`` and a ``place`` in words, beside its own columns.
    """

    name: str
    label: str
    rows: list[dict[str, Any]]


@dataclass
class Journal:
    """What a run has told its user so far."""

    listener: Listener
    warnings: list[str] = field(default_factory=list)
    dropped: list[Dropped] = field(default_factory=list)
    places: dict[str, Places] = field(default_factory=dict)
    span: tuple[float, float] = (0.0, 1.0)
    percent: int = -1


_journal: ContextVar[Journal | None] = ContextVar("journal", default=None)
_PASSED_THROUGH = ("floodxai.", "contextlib", "functools")


@contextmanager
def recording(listener: Listener = lambda event: None) -> Iterator[Journal]:
    journal = Journal(listener)
    token = _journal.set(journal)
    try:
        yield journal
    finally:
        _journal.reset(token)


def is_recording() -> bool:
    return _journal.get() is not None


def for_thread() -> Callable[[], object]:
    """A function that another thread calls, to send its warnings and drops to this run."""
    journal = _journal.get()
    # Progress is the calling thread's to report.
    return lambda: _journal.set(journal and replace(journal, percent=100))


def to_python(event: Event) -> None:
    """The listener of calls from Python."""
    if event["type"] == "message":
        logging.getLogger("floodxai").info("%s", event["text"])
    elif event["type"] == "warning":
        frame, level = sys._getframe(), 1
        # The warning names the caller's line, not one of ours.
        while frame.f_back and frame.f_globals.get("__name__", "").startswith(_PASSED_THROUGH):
            frame, level = frame.f_back, level + 1
        warnings.warn(event["text"], FloodXAIWarning, stacklevel=level)


def _current() -> Journal:
    return _journal.get() or Journal(to_python)


def emit(event: Event) -> None:
    _current().listener(event)


def say(text: str) -> None:
    emit({"type": "message", "text": text})


def warn(text: str) -> None:
    """Tell the user something that limits the result. It is repeated in the report."""
    if text not in (journal := _current()).warnings:
        journal.warnings.append(text)
        emit({"type": "warning", "text": text})


def mark(places: Places) -> None:
    """Give the places of a warning, which the run then writes as a layer."""
    _current().places[places.name] = places


def drop(what: str, count: SupportsInt, why: str) -> None:
    """Record inputs that were left out: ``drop("flood points", 3, "outside the DEM")``."""
    journal, dropped = _current(), Dropped(what, int(count), why)
    if dropped.count and dropped not in journal.dropped:
        journal.dropped.append(dropped)
        say(f"Left out {what} ({dropped.count:,}): {why}.")


def notes() -> list[list[Any]]:
    """The warnings, drops and places so far, as JSON can hold them."""
    journal = _current()
    records: list[Dropped | Places] = [*journal.dropped, *journal.places.values()]
    return [[text] for text in journal.warnings] + [list(astuple(each)) for each in records]


def repeat(earlier: list[list[Any]]) -> None:
    """Tell again the ``notes`` of work that this run takes over from another."""
    for note in earlier:
        if len(note) == 1:
            warn(*note)
        elif isinstance(note[-1], list):
            mark(Places(*note))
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
    journal = _current()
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
