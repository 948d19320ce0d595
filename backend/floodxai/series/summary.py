"""What a series table holds, per site and as sections of a report."""

from functools import partial
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from floodxai.runtime.result import Figure, Section, Table
from floodxai.runtime.words import listed
from floodxai.series.table_order import run_starts, site_codes
from floodxai.series.variables import VARIABLES

_MOST_SITES_DRAWN = 60
# In pixels.
_WIDTH, _LABEL_WIDTH, _GAP, _ROW_HEIGHT, _MARGIN = 900, 160, 16, 12, 22


def summarise(series: pd.DataFrame) -> pd.DataFrame:
    """By site: the first and last date, and how many values each variable has.

    The rows are sorted by site and date.
    """
    starts = run_starts(series["site"])
    ends, dates = np.append(starts[1:], len(series)) - 1, series["date"]
    columns = {
        "first_date": dates.take(starts).dt.strftime("%Y-%m-%d").array,
        "last_date": dates.take(ends).dt.strftime("%Y-%m-%d").array,
    }
    for name in variables_of(series):
        parts = np.split(series[name].to_numpy(), starts[1:])
        columns[f"{name}_values"] = [len(part) - np.count_nonzero(np.isnan(part)) for part in parts]
    return pd.DataFrame(columns, pd.Index(series["site"].take(starts), dtype="str"))


def variables_of(series: pd.DataFrame) -> list[str]:
    return [name for name in VARIABLES if name in series]


def describe(series: pd.DataFrame, summary: pd.DataFrame) -> str:
    """As in "level at 28 sites, from 2008-01-01 to 2017-12-31"."""
    sites = f"{len(summary):,} sites" if len(summary) > 1 else f"site {summary.index[0]}"
    return (
        f"{', '.join(variables_of(series)) or 'ice codes'} at {sites}, "
        f"from {summary['first_date'].min()} to {summary['last_date'].max()}"
    )


def in_words(series: pd.DataFrame) -> str:
    """The units, as a sentence of a methods paragraph."""
    units = [f"{name.replace('_', ' ')} in {VARIABLES[name].unit}" for name in variables_of(series)]
    return f"The table gives {listed(units or ['ice codes'])}."


def sections(series: pd.DataFrame, summary: pd.DataFrame) -> list[Section]:
    shown = summary.index[:_MOST_SITES_DRAWN]
    caption = "The share of each year's days that have a value, from none (white) to all (dark)"
    caption += f", for the first {len(shown)} sites." if len(shown) < len(summary) else "."
    means = series.groupby("site", observed=False)[variables_of(series)].mean()
    means.columns = [f"{name} ({VARIABLES[name].unit})" for name in means]
    parts: list[Figure | Table] = [
        Table("Each site's record.", as_rows(summary)),
        Table("Means of the rows, to check the units by.", as_rows(means)),
    ]
    if len(means.columns):
        draw, ready = partial(_draw_coverage, series, shown), partial(_ready_made, series, shown)
        parts.insert(0, Figure(caption, draw, (9, 1 + 0.17 * len(shown)), ready))
    return [Section("The series", parts)]


def as_rows(table: pd.DataFrame) -> list[dict[str, Any]]:
    return (
        table.reset_index().rename(columns=lambda name: name.replace("_", " ")).to_dict("records")
    )


def _coverage(series: pd.DataFrame, sites: pd.Index) -> tuple[int, int, dict[str, np.ndarray]]:
    """The first and last year, and each variable's share of days with a value, as (site, year)."""
    series = series[: np.append(run_starts(series["site"]), len(series))[len(sites)]]
    site, day = site_codes(series["site"])[0], series["date"].to_numpy().astype("datetime64[D]")
    first, last = (int(str(date)[:4]) for date in (day.min(), day.max()))
    new_years = (np.arange(first, last + 2) - 1970).astype("datetime64[Y]").astype("datetime64[D]")
    year_count, shares = last - first + 1, {}
    cell = site * year_count + np.searchsorted(new_years, day, side="right") - 1
    for name in variables_of(series):
        known = np.flatnonzero(series[name].notna())
        known = known[np.diff(day[known].astype(int), prepend=np.inf) != 0]
        days = np.bincount(cell[known], minlength=len(sites) * year_count).reshape(len(sites), -1)
        shares[name] = days / np.diff(new_years).astype(int)
    return first, last, shares


def _draw_coverage(series: pd.DataFrame, sites: pd.Index, canvas: Any) -> None:
    first, last, shares = _coverage(series, sites)
    panels = canvas.subplots(1, len(shares), sharey=True, squeeze=False)[0]
    extent = (first - 0.5, last + 0.5, len(sites) - 0.5, -0.5)
    for axes, (name, share) in zip(panels, shares.items(), strict=True):
        axes.imshow(share, "Blues", vmin=0, vmax=1, aspect="auto", extent=extent)
        axes.set(title=name, xticks=[first, last])
        axes.grid(False)
    panels[0].set_yticks(range(len(sites)), sites, parse_math=False)


def _ready_made(series: pd.DataFrame, sites: pd.Index) -> tuple[str, pd.DataFrame]:
    """For the report: Matplotlib would take longer to start than the import."""
    first, last, shares = _coverage(series, sites)
    rows = pd.MultiIndex.from_product([sites, range(first, last + 1)], names=["site", "year"])
    values = pd.DataFrame({name: share.ravel() for name, share in shares.items()}, rows)
    return _coverage_svg(sites, first, last, shares), values.reset_index()


def _coverage_svg(sites: pd.Index, first: int, last: int, shares: dict[str, np.ndarray]) -> str:
    year_count = last - first + 1
    pitch, height = (_WIDTH - _LABEL_WIDTH) / len(shares), _ROW_HEIGHT * len(sites)
    shapes = [
        _label(site_id[:24], _LABEL_WIDTH - 6, _MARGIN + _ROW_HEIGHT * (row + 0.8), "end")
        for row, site_id in enumerate(sites)
    ]
    for panel, (name, share) in enumerate(shares.items()):
        left, width = _LABEL_WIDTH + panel * pitch, pitch - _GAP
        shapes += [
            _label(name, left + width / 2, _MARGIN - 7, "middle"),
            _label(str(first), left, _MARGIN + height + 14, "start"),
            _label(str(last), left + width, _MARGIN + height + 14, "end"),
            f'<g transform="translate({left:.1f} {_MARGIN}) scale({width / year_count:.4f} '
            f'{_ROW_HEIGHT})" fill="#08519c" shape-rendering="crispEdges">',
            *_shades(share),
            f'</g><rect x="{left:.1f}" y="{_MARGIN}" width="{width:.1f}" height="{height}" '
            'fill="none" stroke="#aebbc4"/>',
        ]
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{height + 2 * _MARGIN}" '
        f'font-family="sans-serif" font-size="11">{"".join(shapes)}</svg>'
    )


def _label(text: str, x: float, y: float, anchor: str) -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{escape(text)}</text>'


def _shades(shares: np.ndarray) -> list[str]:
    """A square for each site and year, as one path for each twentieth."""
    steps = np.ceil(shares * 20) / 20
    paths = {
        step: "".join(f"M{x} {y}h1v1h-1z" for y, x in np.argwhere(steps == step).tolist())
        for step in set(steps[steps > 0].tolist())
    }
    return [f'<path opacity="{step:g}" d="{paths[step]}"/>' for step in sorted(paths)]
