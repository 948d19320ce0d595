"""Each catchment's floods in an earlier and a later period."""

import pandas as pd

from floodxai.mechanisms import regimes, seasonality


def middle_year(events: pd.DataFrame) -> int:
    """The first year of the later period that divides the floods most evenly."""
    return int(events["year"].median() + 0.5)


def compare(events: pd.DataFrame, split_year: int, min_floods: int) -> pd.DataFrame:
    """The regime and the flood season before and from ``split_year``, where both have floods."""
    late = events["year"] >= split_year
    before, after = (
        regimes.summarise(part)
        .join(seasonality.seasons(part))
        .loc[lambda t: t["floods"] >= min_floods]
        for part in (events[~late], events[late])
    )
    before, after = before.align(after, join="inner", axis=0)
    return pd.DataFrame(
        {
            "regime_early": before["regime"],
            "regime_late": after["regime"],
            "season_shift_days": seasonality.days_later(
                before["mean_flood_day"], after["mean_flood_day"]
            ),
            "concentration_change": after["concentration"] - before["concentration"],
        }
    )
