"""Rain that is not logged step by step: running totals, the tips of a bucket, and traces."""

import re
from dataclasses import replace
from typing import Literal

import numpy as np
from pandas.api.types import is_numeric_dtype

from floodxai.io.cells import Cells
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError

# Whether each value is the rain of its step, or all the rain so far.
Totals = Literal["auto", "step", "running"]

TIP_STEP = np.timedelta64(5, "m")
_DAY, _HOUR = np.timedelta64(24, "h"), np.timedelta64(1, "h")
SAYS_RUNNING = re.compile(r"(?i)cumul|accum|running|since|to.?date|(?<![a-z])(cum|acc)(?![a-z])")
# A weighing gauge's total wavers by up to this share; a larger fall is a reset.
_WAVER = 0.02
_LARGEST_TIP_MM = 2.6
_TRACES = [case(w) for w in ("t", "tr", "tr.", "trace") for case in (str, str.title, str.upper)]


def with_traces_as_zero(cells: Cells, header: str) -> Cells:
    """A trace of rain is too little to measure, and no gap."""
    column = cells.frame[header]
    if is_numeric_dtype(column):
        return cells
    is_trace = column.astype("str").str.strip().isin(_TRACES)
    if not is_trace.any():
        return cells
    return replace(cells, frame=cells.frame.assign(**{header: column.mask(is_trace, "0")}))


def step_amounts(
    times: np.ndarray,
    values: np.ndarray,
    *,
    header: str,
    where: str,
    to_mm: float,
    totals: Totals,
    option: str,
) -> tuple[np.ndarray, np.ndarray] | None:
    """The ends and the amounts of even steps, or None if the readings are that already.

    Args:
        times: One gauge's local times, in order. Two tips may share one.
        values: Its known readings in the file's unit, as are the amounts.
        header: The column's name, which may say that it is a running total.
        where: Names the gauge's rain at the start of a sentence.
        to_mm: The size of the file's unit.
        totals: What the user says the values are.
        option: The setting that ``totals`` comes from.

    Raises:
        InputError: The values look like a running total, and nothing says whether they are.
    """
    is_running = totals == "running"
    if totals == "auto" and len(values) > 2:
        is_stated = bool(SAYS_RUNNING.search(header))
        is_running = _looks_running(times, values, is_stated)
        if is_running and not is_stated:
            raise InputError(
                f"{where} rises to {values.max() * to_mm:g} mm and hardly ever falls, like a "
                f"running total. Set {option} to running if it is one, or else to step."
            )
    if is_running:
        times, values, waits = times[1:], _differences(values), np.diff(times)
    if _are_tips(times, values * to_mm):
        return tips_by_step(times, values, where)
    if is_running:
        # When in a gap its rain fell is unknown.
        return times, np.where(waits > 1.5 * np.median(waits), np.nan, values)
    return None


def _resets(values: np.ndarray) -> np.ndarray:
    return values[1:] < (1 - _WAVER) * values[:-1]


def _looks_running(times: np.ndarray, values: np.ndarray, is_stated: bool) -> bool:
    """A running total falls only when it is reset: rarely, or each day at the same time."""
    changes, resets = np.diff(values).round(6), _resets(values)
    rise_count, reset_count = np.count_nonzero(changes > 0), np.count_nonzero(resets)
    if rise_count < reset_count:
        return False
    is_daily = _is_fine(times) and _come_daily(times[1:][resets])
    if is_stated:
        return bool(is_daily or rise_count >= 3 * reset_count)
    holds = np.count_nonzero((changes == 0) & (values[1:] > 0)) >= 2
    is_even_ramp = not holds and len(np.unique(changes[changes > 0])) == 1
    if len(values) < 7 or rise_count < 3 or is_even_ramp:
        return False
    if not reset_count or (reset_count > 1 and rise_count >= 10 * reset_count):
        return True
    return bool(is_daily and holds and rise_count >= max(3, 1.5 * reset_count))


def _is_fine(times: np.ndarray) -> bool:
    return bool(np.mean(np.diff(times) < _DAY / 2) > 0.5)


def _come_daily(resets: np.ndarray) -> bool:
    between = np.diff(resets)
    off_the_day = np.abs((between + _DAY / 2) % _DAY - _DAY / 2)
    return bool(((off_the_day <= _HOUR) & (between > _DAY / 2)).all())


def _differences(totals: np.ndarray) -> np.ndarray:
    runs = np.split(totals, np.flatnonzero(_resets(totals)) + 1)
    amounts = [np.diff(np.maximum.accumulate(run), prepend=0) for run in runs]
    return np.concatenate(amounts)[1:].round(9)


def _are_tips(times: np.ndarray, amounts_mm: np.ndarray) -> bool:
    """Whole bucketfuls, at uneven times, with next to no rows for dry spells."""
    wet = amounts_mm[amounts_mm > 0]
    if len(wet) < 5 or len(wet) < len(amounts_mm) / 2 or wet.min() > _LARGEST_TIP_MM:
        return False
    buckets = wet / wet.min()
    waits, counts = np.unique(np.diff(np.unique(times)), return_counts=True)
    if not len(waits) or waits[0] >= _HOUR or np.abs(buckets - buckets.round()).max() > 0.05:
        return False
    is_uneven = counts.max() < counts.sum() / 2
    is_sparse = waits[counts.argmax()] * len(times) < (times[-1] - times[0]) / 2
    return bool(is_uneven or (is_sparse and len(wet) == len(amounts_mm)))


def tips_by_step(
    times: np.ndarray, amounts: np.ndarray, where: str
) -> tuple[np.ndarray, np.ndarray]:
    """The ends and the amounts of even steps, over the whole days of a log of tips."""
    feedback.warn(
        f"{where} is a log of tips. It was taken to be dry between them, from the start of "
        "its first day to the end of its last, so a time when the logger was off looks dry."
    )
    just_before = times - np.timedelta64(1, "us")
    first, last = just_before[[0, -1]].astype("datetime64[D]")
    ends = np.arange(first + TIP_STEP, last + _DAY + TIP_STEP, TIP_STEP).astype(times.dtype)
    return ends, np.bincount((just_before - first) // TIP_STEP, amounts, len(ends))
