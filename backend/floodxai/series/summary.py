"""What a series table holds, per site and as sections of a report."""

from typing import Any

import numpy as np
import pandas as pd

from floodxai.runtime.result import Figure, Section, Table
from floodxai.series.variables import VARIABLES

_MOST_SITES_DRAWN = 60


def summarise(series: pd.DataFrame) -> pd.DataFrame:
    """By site: the first and last date, and how many values each variable has."""
    by_site = series.groupby("site")
    span = by_site["date"].agg(first_date="min", last_date="max")
    counts = by_site[variables_of(series)].count().add_suffix("_values")
    return span.apply(lambda dates: dates.dt.strftime("%Y-%m-%d")).join(counts)


def variables_of(series: pd.DataFrame) -> list[str]:
    return [name for name in VARIABLES if name in series]


def describe(series: pd.DataFrame, summary: pd.DataFrame) -> str:
    """As in "level at 28 sites, from 2008-01-01 to 2017-12-31"."""
    sites = f"{len(summary):,} sites" if len(summary) > 1 else f"site {summary.index[0]}"
    return (
        f"{', '.join(variables_of(series)) or 'ice codes'} at {sites}, "
        f"from {summary['first_date'].min()} to {summary['last_date'].max()}"
    )


def sections(series: pd.DataFrame, summary: pd.DataFrame) -> list[Section]:
    shown = summary.index[:_MOST_SITES_DRAWN]
    caption = "The share of each year's days that have a value"
    caption += f", for the first {len(shown)} sites." if len(shown) < len(summary) else "."
    means = series.groupby("site")[variables_of(series)].mean()
    means.columns = [f"{name} ({VARIABLES[name].unit})" for name in means]
    parts: list[Figure | Table] = [
        Table("Each site's record.", _rows(summary)),
        Table("Means of the rows, to check the units by.", _rows(means)),
    ]
    if len(means.columns):
        size = (9, 1.3 + 0.13 * len(shown))
        parts.insert(0, Figure(caption, lambda figure: _draw_coverage(figure, series, shown), size))
    return [Section("The series", parts)]


def _rows(table: pd.DataFrame) -> list[dict[str, Any]]:
    return (
        table.reset_index().rename(columns=lambda name: name.replace("_", " ")).to_dict("records")
    )


def _draw_coverage(figure: Any, series: pd.DataFrame, sites: pd.Index) -> None:
    rows = series[series["site"].isin(sites)]
    site, day = sites.get_indexer(rows["site"]), rows["date"].to_numpy("datetime64[D]")
    year = day.astype("datetime64[Y]").astype(int) + 1970
    first, count = year.min(), np.ptp(year) + 1
    names = variables_of(series)
    panels = figure.subplots(1, len(names), sharey=True, squeeze=False)[0]
    for axes, name in zip(panels, names, strict=True):
        known = np.flatnonzero(rows[name].notna())
        known = known[np.diff(day[known].astype(int), prepend=np.inf) != 0]
        days = np.bincount(site[known] * count + year[known] - first, minlength=len(sites) * count)
        extent = (first - 0.5, first + count - 0.5, len(sites) - 0.5, -0.5)
        image = axes.imshow(
            days.reshape(-1, count) / 365,
            "Blues",
            vmin=0,
            vmax=1,
            aspect="auto",
            extent=extent,
            interpolation="nearest",
        )
        axes.set_title(name)
        axes.locator_params(axis="x", integer=True, nbins=max(2, 10 // len(names)), min_n_ticks=1)
        axes.ticklabel_format(axis="x", useOffset=False)
    panels[0].set_yticks(range(len(sites)), [name[:24] for name in sites], fontsize=7)
    figure.colorbar(image, ax=panels, format=lambda share, _: f"{share:.0%}")
