"""Settles what time each value of a grid covers, and joins the files of one quantity."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from floodxai.runtime.errors import InputError
from floodxai.series.grids import accumulations
from floodxai.series.grids.source import Timing
from floodxai.series.time import DAY, HOUR, is_midnight, spoken, usual_step
from floodxai.series.variables import READINGS

# Bounds may name a step's last second, or the last hour that went into a day.
_LEAST_BOUNDED_SHARE = 0.85
_SAME_VALUE = 0.01


class Sample(NamedTuple):
    """What was read of a source: (step, place) in its own unit. A place is a cell or a polygon."""

    timing: Timing
    values: np.ndarray


@dataclass(frozen=True)
class Periods:
    """(step, place) in the units of the series table, in order of time. Daily steps are dates."""

    starts: np.ndarray
    step: pd.Timedelta
    values: np.ndarray


def join(samples: Sequence[Sample]) -> Periods:
    """One record from the samples of one quantity, which may overlap where they agree.

    Raises:
        InputError: The files contradict each other, or leave open what their values cover.
    """
    products: dict[object, list[Sample]] = {}
    for sample in samples:
        timing = sample.timing
        key = timing.cells, timing.convention, timing.bounds is None
        products.setdefault(key, []).append(sample)
    # A file of one step shows no spacing of its own.
    spacing = usual_step(np.concatenate([sample.timing.stamps for sample in samples]))
    parts = [_periods(product, spacing) for product in products.values()]
    quantity = samples[0].timing.quantity
    _require_one_step([part.step for part in parts], quantity)
    starts, values = _in_order([(part.starts, part.values) for part in parts], quantity)
    return Periods(starts, parts[0].step, values)


def _periods(samples: Sequence[Sample], spacing: pd.Timedelta | None) -> Periods:
    timing = samples[0].timing
    convention, conversion = timing.convention, timing.convention.conversion
    is_amount = READINGS[timing.quantity].is_amount and not conversion.step_power
    bounds = [s.timing.bounds for s in samples if s.timing.bounds is not None]
    stated = accumulations.kind_by_bounds(np.concatenate(bounds), timing.name) if bounds else None
    # Of a running total's bounds, only the ends are needed.
    is_running = stated or (is_amount and convention.accumulation.startswith("since"))
    is_bounded = bool(bounds) and not is_running
    times = [b[:, 0 if is_bounded else 1] for b in bounds] or [s.timing.stamps for s in samples]
    step = _bounded_step(np.concatenate(bounds), timing) if is_bounded else _step(samples, spacing)
    converted = [conversion.apply(sample.values, step) for sample in samples]
    converted = [
        new.astype(s.values.dtype, copy=False) for new, s in zip(converted, samples, strict=True)
    ]
    stamps, values = _in_order(list(zip(times, converted, strict=True)), timing.quantity)
    if is_amount:
        kind = stated or accumulations.kind_of(timing, stamps, values, step, is_bounded=is_bounded)
        if kind.startswith("since"):
            ends, step, values = accumulations.taken_apart(stamps, values, step, kind, timing.name)
            return _dated(ends - step.to_timedelta64(), step, values)
        values = values * (step / HOUR) if kind == "hourly_mean" else values
    elif not is_bounded:
        _require_means(timing, stamps, step)
    return _dated(stamps if is_bounded else _starts(timing, stamps, step), step, values)


def _step(samples: Sequence[Sample], spacing: pd.Timedelta | None) -> pd.Timedelta:
    timing, by_file = samples[0].timing, dict[str, list[np.ndarray]]()
    for sample in samples:
        by_file.setdefault(sample.timing.name, []).append(sample.timing.stamps)
    files = [np.concatenate(parts) for parts in by_file.values()]
    _require_one_step([usual_step(own) for own in files if len(own) > 2], timing.quantity)
    step = usual_step(np.concatenate(files)) or spacing
    if step is None and (timing.convention.conversion.step_power and _is_finer_rate(timing)):
        raise InputError(
            f"{timing.name} is a rate at one time, without time bounds, so its step is unknown. "
            "Give the files before or after it too."
        )
    step = _at_most_a_day(step or DAY, timing)
    if timing.convention.unit_to_ask and step not in (HOUR, DAY):
        raise InputError(
            f"{timing.name} states no unit, and at a step of {step / HOUR:g} h an amount differs "
            f"from a rate. Give {timing.convention.unit_to_ask}, such as mm or mm/h."
        )
    return step


def _is_finer_rate(timing: Timing) -> bool:
    return not np.isclose(timing.convention.conversion.apply(1, DAY), 1)


def _bounded_step(bounds: np.ndarray, timing: Timing) -> pd.Timedelta:
    lengths = pd.TimedeltaIndex(bounds[:, 1] - bounds[:, 0]).round("min")
    length = _at_most_a_day(lengths.median(), timing)
    if lengths.max() * _LEAST_BOUNDED_SHARE > length:
        _require_one_step([length, lengths.max()], timing.quantity)
    spacing = usual_step(bounds[:, 0]) or length
    if length >= _LEAST_BOUNDED_SHARE * DAY:
        return DAY
    # The bounds of a daily mean may be the first and the last of its four or eight moments.
    if spacing == DAY and length >= 0.75 * DAY and not READINGS[timing.quantity].is_amount:
        return DAY
    return spacing if _LEAST_BOUNDED_SHARE * spacing <= length <= spacing else length


def _at_most_a_day(step: pd.Timedelta, timing: Timing) -> pd.Timedelta:
    if not pd.Timedelta(0) < step <= DAY:
        raise InputError(
            f"{timing.name} has a step of {step}. Its times must rise by a day or less."
        )
    return step


def _require_one_step(steps: Sequence[pd.Timedelta | None], quantity: str) -> None:
    if len(set(steps)) > 1:
        raise InputError(f"The files of {quantity} differ in their time step. Use one product.")


def _require_means(timing: Timing, stamps: np.ndarray, step: pd.Timedelta) -> None:
    """One moment of each day is not the day's mean, nor do a few hours' rates give its rain."""
    convention = timing.convention
    if convention.accumulation in ("step", "hourly_mean"):
        return
    is_sampled = convention.is_moment or (
        convention.is_from_grib
        and (not is_midnight(stamps).all() or convention.accumulation != "auto")
    )
    too_coarse = step > HOUR if timing.quantity == "precipitation" else step == DAY
    if is_sampled and too_coarse:
        variable = timing.quantity.rpartition("_")[2]
        raise InputError(
            f"{timing.name} seems to hold one hour in every {step / HOUR:g}, which does not give a "
            f"day's {variable}. Download every hour, or set {variable}_variable to none. If each "
            "value is the mean of its step, set accumulation to step."
        )


def _starts(timing: Timing, stamps: np.ndarray, step: pd.Timedelta) -> np.ndarray:
    stamp, length = timing.convention.stamp, step.to_timedelta64()
    if step == DAY:
        return stamps - length if stamp == "end" else stamps.astype("datetime64[D]")
    if stamp == "start":
        return stamps
    # MERRA-2 and others stamp an hour's mean at half past.
    since_midnight = stamps - stamps.astype("datetime64[D]")
    if stamp == "auto" and (since_midnight % length == length / 2).all():
        return stamps - length / 2
    return stamps - length if READINGS[timing.quantity].is_amount else stamps


def _dated(starts: np.ndarray, step: pd.Timedelta, values: np.ndarray) -> Periods:
    if step == DAY:
        # A day that begins at 09:00 has the date on which most of it lies.
        starts = (starts + np.timedelta64(12 * 3600 - 1, "s")).astype("datetime64[D]")
    return Periods(starts.astype("datetime64[us]"), step, values)


def _in_order(
    parts: Sequence[tuple[np.ndarray, np.ndarray]], quantity: str
) -> tuple[np.ndarray, np.ndarray]:
    """Each time once, in order. Where two parts have a value, they must agree."""
    times, values = parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts, strict=True))
    if (times[1:] > times[:-1]).all():
        return times, values
    order = np.argsort(times, kind="stable")
    distinct, first = np.unique(times[order], return_index=True)
    if len(distinct) == len(times):
        return distinct, values[order]
    least, most = (extreme.reduceat(values[order], first) for extreme in (np.fmin, np.fmax))
    if (differ := (most - least > _SAME_VALUE).any(axis=1)).any():
        when = spoken(pd.Timestamp(distinct[differ.argmax()]))
        raise InputError(f"Two files disagree about the {quantity} of {when}. Leave one out.")
    return distinct, most
