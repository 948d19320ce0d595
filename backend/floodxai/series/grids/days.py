"""Days from the steps of a grid."""

from datetime import tzinfo

import numpy as np
import pandas as pd
from scipy import sparse

from floodxai.series.grids.periods import Periods
from floodxai.series.time import DAY, Clock
from floodxai.series.variables import READINGS


def by_day(periods: Periods, quantity: str, zone: tzinfo | None = None) -> pd.DataFrame:
    """(day, place). A day needs all its steps, and a step across midnight is shared by two."""
    if periods.step == DAY:
        return pd.DataFrame(periods.values, periods.starts)
    starts, length = periods.starts, periods.step.to_timedelta64()
    dates = pd.date_range(starts[0] - 2 * DAY, starts[-1] + 3 * DAY, normalize=True, unit="us")
    midnights = Clock(zone).begin(dates).tz_convert(None).to_numpy()
    day = np.searchsorted(midnights, starts, side="right") - 1
    before_midnight = np.minimum((midnights[day + 1] - starts) / length, 1)
    steps = np.arange(len(starts))
    shares = sparse.csr_array(
        (
            np.append(before_midnight, 1 - before_midnight),
            (np.append(day, day + 1), np.tile(steps, 2)),
        ),
        (len(dates) - 1, len(starts)),
    )
    known = np.isfinite(periods.values)
    covered = shares @ known
    is_whole = covered > 0.9999 * (np.diff(midnights) / length)[:, None]
    if quantity.startswith(("maximum", "minimum")):
        extremes = pd.DataFrame(periods.values).groupby(day).agg(quantity[:3])
        values = extremes.reindex(range(len(dates) - 1)).to_numpy()
    else:
        values = shares @ np.where(known, periods.values, 0)
        values = values if READINGS[quantity].is_amount else values / np.maximum(covered, 1e-9)
    return pd.DataFrame(np.where(is_whole, values, np.nan), dates[:-1])[shares.sum(axis=1) > 0]
