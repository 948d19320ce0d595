"""A flood's six contributions: each driver's attributions, over the last days and before them."""

import json
from typing import Any

import numpy as np
import pandas as pd

from floodxai.explain.explanation import BASE, PREFIX
from floodxai.mechanisms.integrated_gradients import DailyContributions
from floodxai.mechanisms.network import DRIVERS
from floodxai.runtime.errors import InputError

NAMES = [f"{driver}_{period}" for driver in DRIVERS for period in ("recent", "earlier")]
WHY_COLUMNS = [PREFIX + name for name in NAMES]
SCALED_COLUMNS = [f"scaled_{name}" for name in NAMES]
MEMBERS_COLUMN = "network_contributions"


def summed(daily: np.ndarray, recent_days: int) -> np.ndarray:
    """(..., day, driver) as (..., 6), in the order of ``NAMES``."""
    periods = daily[..., -recent_days:, :], daily[..., :-recent_days, :]
    sums = np.stack([period.sum(axis=-2, dtype=float) for period in periods], axis=-1)
    return sums.reshape(*daily.shape[:-2], len(NAMES))


def scaled(contributions: np.ndarray) -> np.ndarray:
    """Divided by their L1 norm, so that large and small floods compare."""
    norm = np.abs(contributions).sum(axis=-1, keepdims=True)
    return contributions / np.where(norm > 0, norm, 1)


def columns(
    explanation: DailyContributions, windows: np.ndarray, recent_days: int
) -> dict[str, Any]:
    """The event table's columns that come from the attributions."""
    members = summed(explanation.daily, recent_days)
    days = np.array([1, 1, *[recent_days, windows.shape[1] - recent_days] * 2])
    return {
        "simulated_peak": explanation.simulated.mean(axis=1),
        "completeness_error": explanation.completeness_error(),
        "recent_days": recent_days,
        **dict(zip(NAMES, (summed(windows, recent_days) / days).T.round(2), strict=True)),
        **dict(zip(WHY_COLUMNS, members.mean(axis=1).T, strict=True)),
        BASE: explanation.baseline.mean(axis=1),
        MEMBERS_COLUMN: [
            json.dumps(event, separators=(",", ":")) for event in scaled(members).round(3).tolist()
        ],
    }


def parse_members(cells: pd.Series) -> list[np.ndarray]:
    """Each event's scaled contributions, as (network, 6)."""
    try:
        return [np.array(json.loads(cell), float).reshape(-1, len(NAMES)) for cell in cells]
    except (ValueError, TypeError):
        raise InputError(
            f"The column {MEMBERS_COLUMN} has been cut short or edited, as a shapefile would do. "
            "Use the events as flood-mechanisms wrote them, or delete that column."
        ) from None
