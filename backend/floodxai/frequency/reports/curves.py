"""What the reports of gauged and ungauged sites share: the plot of a curve, the map, the table."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from floodxai.frequency.distributions import gumbel_variate
from floodxai.io.points import has_geometry
from floodxai.io.styles import BLUES, Categories, Ranges
from floodxai.report import charts, maps
from floodxai.report.theme import BLUE, INK
from floodxai.report.words import named
from floodxai.runtime.result import Figure, Table
from floodxai.runtime.words import short_number

MOST_PLOTS = 12
_MOST_NAMED, _MOST_ROWS = 8, 200
_TICKS = (1.1, 2, 5, 10, 25, 100, 1000, 10_000)


def flood_name(return_period: float) -> str:
    return f"{return_period:,g}-year flood"


def site_name(sites: pd.DataFrame, site: str) -> str:
    """For sites that are indexed by id."""
    return named(site, sites["name"].get(site) if "name" in sites else None)


def estimate(site: pd.Series) -> str:
    """As in "120 m³/s (90% interval 95 to 180)"."""
    flood, low, high = (short_number(site[f"design_{n}"]) for n in ("discharge", "low", "high"))
    return f"{flood} {site['unit']} (90% interval {low} to {high})"


def design_style(table: pd.DataFrame) -> Ranges | None:
    unit = " or ".join(table["unit"].unique())
    return Ranges.by_quantile(table["design_discharge"], "design_discharge", unit, BLUES)


def position(return_periods: Any) -> np.ndarray:
    """On Gumbel's paper, where that distribution is a straight line."""
    return gumbel_variate(1 - 1 / np.asarray(return_periods, float))


def period_axis(axes: Any) -> None:
    low, high = axes.get_xlim()
    ticks = [period for period in _TICKS if low <= position(period) <= high]
    axes.set_xticks(position(ticks), [f"{period:,g}" for period in ticks])
    axes.set_ylim(bottom=0)


def band(axes: Any, periods: Any, flood: Any, low: Any, high: Any, label: str) -> None:
    across = position(periods)
    axes.fill_between(across, low, high, color=BLUE, alpha=0.15, linewidth=0, label="90% interval")
    axes.plot(across, flood, color=BLUE, linewidth=1.8, label=label)


def site_plots(caption: str, sites: pd.DataFrame, plot: Any) -> Figure:
    """A panel for each of the first sites, which ``plot(axes, site)`` draws, under one legend."""
    shown = sites.index[:MOST_PLOTS]
    if len(sites) > len(shown):
        caption += f" These are the first {len(shown)} of {len(sites):,} sites."
    columns = 3 if len(shown) > 4 else 2

    def draw(figure: Any) -> None:
        keys: dict[str, Any] = {}
        for axes, site in zip(charts.panel_grid(figure, len(shown), columns), shown, strict=True):
            plot(axes, site)
            period_axis(axes)
            width = 96 // min(columns, len(shown))
            axes.set_title(textwrap.fill(site_name(sites, site), width, max_lines=2), fontsize=9)
            axes.set(xlabel="Return period (years)", ylabel=f"Flood ({sites.at[site, 'unit']})")
            handles, labels = axes.get_legend_handles_labels()
            keys |= dict(zip(labels, handles, strict=True))
        figure.legend(keys.values(), keys, loc="outside lower center", ncols=3)

    rows = -(-len(shown) // columns)
    return Figure(caption, draw, (8, 4.5 if len(shown) == 1 else 0.7 + 2.5 * rows))


def site_map(
    caption: str, sites: pd.DataFrame, style: Categories | Ranges | None, title: str
) -> list[Figure]:
    """Of sites that are indexed by id; nothing unless two or more have a position."""
    if not has_geometry(sites) or sites.geometry.notna().sum() < 2:
        return []

    def draw(axes: Any) -> None:
        points = maps.as_points(sites[sites.geometry.notna()])
        maps.draw(axes, points, style, legend_title=title)
        if len(points) <= _MOST_NAMED:
            names = [site_name(sites, site) for site in points.index]
            maps.mark(axes, points.geometry, names, s=0, color=INK)

    return [charts.on_axes(caption, (8, 5), draw)]


def curve_table(curves: pd.DataFrame, sites: pd.DataFrame) -> Table:
    """One site has a row for each return period, and several a row each."""
    if len(sites) == 1:
        headings: Sequence[str] = ("Return period (years)", "Flood", "Low", "High")
        numbers = curves[["return_period", "discharge", "low", "high"]].to_numpy()
        rows = [dict(zip(headings, row, strict=True)) for row in numbers]
        return Table(f"Floods in {sites['unit'].iloc[0]}, with their 90% intervals.", rows)
    shown = sites[:_MOST_ROWS]
    wide = curves.pivot(index="site", columns="return_period", values="discharge").loc[shown.index]
    rows = [
        {
            "Site": site_name(sites, site),
            "Unit": unit,
            **{f"{period:,g}": flood for period, flood in floods.items()},
        }
        for (site, floods), unit in zip(wide.to_dict("index").items(), shown["unit"], strict=True)
    ]
    which = f" of the first {len(shown)} sites" if len(sites) > len(shown) else ""
    return Table(
        f"The floods{which}, by return period in years. The output has their intervals.", rows
    )
