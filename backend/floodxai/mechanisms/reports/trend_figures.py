"""The figures of mechanism-trends."""

from typing import Any

import numpy as np
import pandas as pd

from floodxai.mechanisms import seasonality
from floodxai.mechanisms.catchment import YEAR_DAYS
from floodxai.mechanisms.regimes import COLOURS, MECHANISMS, label
from floodxai.mechanisms.regions import DRIVERS, Region
from floodxai.mechanisms.reports import drawing
from floodxai.mechanisms.trend_tests import ALPHA
from floodxai.mechanisms.trends import POINTS_PER_DECADE
from floodxai.report import theme


def p_text(p: float) -> str:
    return "p < 0.001" if p < 0.001 else "no test" if np.isnan(p) else f"p = {p:.3f}"


def pooled(region: Region, figure: Any) -> None:
    years = region.yearly.index.to_numpy()
    for axes, name in zip(figure.subplots(1, 3), MECHANISMS, strict=True):
        share, trend = region.yearly[name].clip(0, 1), region.trends[name]
        margin = 1.96 * np.sqrt(share * (1 - share) / region.floods)
        band = (100 * (share + side * margin).clip(0, 1) for side in (-1, 1))
        axes.fill_between(years, *band, color=COLOURS[name], alpha=0.2, linewidth=0)
        axes.plot(years, 100 * share, ".-", color=COLOURS[name], linewidth=0.8, markersize=3)
        line = trend.slope * years + (share - trend.slope * years).median()
        axes.plot(years, 100 * line, "--", color=drawing.EDGE)
        slope = f"{POINTS_PER_DECADE * trend.slope:+.1f} points a decade"
        shown = [slope] * bool(np.isfinite(trend.slope)) + [p_text(trend.p)]
        axes.set_title(f"{label(name)}\n{', '.join(shown)}")
    figure.axes[0].set_ylabel("% of floods")


def slopes(sites: pd.DataFrame, figure: Any) -> None:
    panels = figure.subplots(1, 3)
    limit = max(sites.filter(like="slope_").abs().quantile(0.98).max(), 1)
    for axes, name in zip(panels, MECHANISMS, strict=True):
        significant = sites[f"p_{name}"] < ALPHA
        shown = drawing.dots(
            axes,
            sites,
            22,
            c=sites[f"slope_{name}"],
            cmap="PuOr_r",
            vmin=-limit,
            vmax=limit,
            edgecolors=np.where(significant, "#000000", "#bbbbbb"),
            linewidths=np.where(significant, 1.2, 0.4),
        )
        axes.set_title(label(name))
        drawing.frame_map(axes, sites)
    figure.colorbar(shown, ax=panels, label="Points a decade", extend="both")


def seasons(events: pd.DataFrame, split_year: int, figure: Any) -> None:
    names = [name for name in MECHANISMS if (events["mechanism"] == name).any()]
    panels = figure.subplots(1, len(names), subplot_kw={"projection": "polar"}, squeeze=False)[0]
    events = events.assign(late=events["year"] >= split_year)
    means, months = seasonality.seasons(events, ["mechanism", "late"]), np.arange(12) * np.pi / 6
    periods = {
        False: (theme.GREY, f"Before {split_year}"),
        True: (theme.RED, f"Since {split_year}"),
    }
    for axes, name in zip(panels, names, strict=True):
        own = events[events["mechanism"] == name]
        shares = pd.crosstab(own["date"].dt.month, own["late"], normalize="columns")
        shares = shares.reindex(range(1, 13), fill_value=0) / shares.to_numpy().max()
        for late, heights in shares.items():
            colour, (day, length) = periods[bool(late)][0], means.loc[(name, late)]
            axes.bar(months, heights, np.pi / 6, align="edge", color=colour, alpha=0.35)
            arrow = {"arrowstyle": "->", "color": colour, "linewidth": 1.8}
            axes.annotate("", (day / YEAR_DAYS * 2 * np.pi, length), (0, 0), arrowprops=arrow)
        axes.set(
            theta_zero_location="N",
            theta_direction=-1,
            title=label(name),
            yticks=[],
            ylim=(0, 1.05),
        )
        axes.set_xticks(months + np.pi / 12, list("JFMAMJJASOND"))
        axes.grid(False)
    keys = [
        panels[0].plot([], [], color=colour, label=text)[0] for colour, text in periods.values()
    ]
    figure.legend(handles=keys, loc="outside lower center", ncols=2)


def region_series(region: Region, figure: Any) -> None:
    present = [name for name in DRIVERS if name in region.smoothed]
    shares, *others = figure.subplots(1, 1 + len(present), squeeze=False, sharex=True)[0]
    for name in MECHANISMS:
        shares.plot(100 * region.smoothed[name].clip(0, 1), color=COLOURS[name], label=label(name))
    shares.set_title("% of floods")
    shares.locator_params("x", integer=True, nbins=4)
    for axes, name in zip(others, present, strict=True):
        axes.plot(region.smoothed[name], color=drawing.EDGE)
        axes.set_title("{} ({})\n".format(*DRIVERS[name]) + p_text(region.trends[name].p))
    figure.legend(loc="outside lower center", ncols=3)
