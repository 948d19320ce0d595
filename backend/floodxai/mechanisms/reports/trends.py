"""What mechanism-trends tells its user."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from floodxai.io.styles import Categories, Ramp
from floodxai.mechanisms import regimes
from floodxai.mechanisms.catchment import YEAR_DAYS
from floodxai.mechanisms.regimes import COLOURS, MECHANISMS, REGIMES, label
from floodxai.mechanisms.reports.mechanisms import can_map
from floodxai.mechanisms.trends import DRIVERS, NO_CHANGE, POINTS_PER_DECADE, Region
from floodxai.report import charts, maps, theme
from floodxai.report.theme import INK
from floodxai.report.words import p_value, with_unit
from floodxai.runtime.result import Figure, Section, Table
from floodxai.runtime.words import listed
from floodxai.series.trend import ALPHA

MAX_DRAWN_REGIONS = 12
_BAR_WIDTH, _GAP_SHARE = 0.04, 0.05
_FALLING = dict(zip(MECHANISMS, (theme.SKY, theme.YELLOW, theme.PINK), strict=True))
CHANGE_STYLE = Categories(
    [
        *(
            (f"{way}_{name}", colours[name], f"{way.capitalize()} {label(name).lower()}")
            for name in MECHANISMS
            for way, colours in (("more", COLOURS), ("less", _FALLING))
        ),
        (NO_CHANGE, "#bbbbbb", "No significant change"),
        (None, regimes.LEFT_OUT_COLOUR, "Record too short"),
    ],
    "change",
)


def finding(everywhere: Region, changes: pd.Series) -> str:
    moves = []
    for name in MECHANISMS:
        if (trend := everywhere.trends[name]).p < ALPHA:
            rate = abs(POINTS_PER_DECADE * trend.slope)
            by = f" by {rate:.1f} points a decade" if rate >= 0.05 else ""
            way = "rose" if trend.z > 0 else "fell"
            moves.append(f"{label(name).lower()} {way}{by} ({p_value(trend.p)})")
    span = f"From {everywhere.yearly.index[0]} to {everywhere.yearly.index[-1]}"
    if moves:
        sentence = f"{span}, the share of floods from {listed(moves)}."
    else:
        sentence = f"{span}, no mechanism's share of all floods has a significant trend."
    if (tested := changes.dropna()).size < 2:
        return sentence
    return (
        f"{sentence} The mechanisms changed significantly in {(tested != NO_CHANGE).sum():,} of "
        f"{len(tested):,} catchments; a test at the {ALPHA:.0%} level gives up to "
        f"{ALPHA * len(tested):.1f} by chance."
    )


def pooled(everywhere: Region, *, adjusted: bool) -> Section:
    caption = "Each year's share, with its 95% interval and the Theil-Sen line."
    if adjusted:
        caption += " Shares are adjusted for which catchments have a flood in that year."
    figure = Figure(caption, partial(_draw_pooled, everywhere), (10, 3))
    return Section("All catchments together", [figure])


def catchments(sites: pd.DataFrame, alarms: Mapping[str, Mapping[str, float]]) -> Section:
    parts: list[str | Figure | Table] = []
    tested = sites.dropna(subset="change")
    if can_map(tested):
        caption = "Slopes of the moving windows' shares. A black ring marks p < 0.05."
        parts.append(Figure(caption, partial(_draw_slopes, maps.as_points(tested)), (10, 3)))
    names = {value: text for value, _, text in CHANGE_STYLE.entries}
    changed = []
    for site in tested[tested["change"] != NO_CHANGE].to_dict("records"):
        _, mechanism = site["change"].split("_", maxsplit=1)
        trend = {"Points a decade": site[f"slope_{mechanism}"], "p": site[f"p_{mechanism}"]}
        changed.append({"Site": site["site"], "Change": names[site["change"]], **trend})
    tests = {"Default: on years": alarms["default"], "Paper: as published": alarms["paper"]}
    rates = [
        {"Test": test, "Per catchment (%)": 100 * of["catchment"], "Pooled (%)": 100 * of["pooled"]}
        for test, of in tests.items()
    ]
    caption = (
        "False alarms: how often each test finds a trend in these floods once their years are "
        "shuffled. A sound test stays near or below 5%, give or take the shuffles' own chance."
    )
    parts += [Table("Catchments with a significant change.", changed), Table(caption, rates)]
    return Section("Each catchment", parts)


def shifts(events: pd.DataFrame, compared: pd.DataFrame, split_year: int) -> Section:
    title = f"Before and since {split_year}"
    if compared.empty:
        return Section(title, ["No catchment has enough floods in both periods."])
    shifted = (compared["regime_early"] != compared["regime_late"]).sum()
    own = events[events["site"].isin(compared.index)]
    text = (
        f"The regime differs between the periods in {shifted:,} of {len(compared):,} catchments. "
        "This is no test: a single flood can change a regime. The median shift of the mean flood "
        f"date is {compared['season_shift_days'].median():+.1f} days."
    )
    caption = "Catchments by regime, earlier on the left and later on the right."
    sankey = charts.on_axes(caption, (10, 4), _draw_sankey, compared)
    caption = (
        "Each mechanism's floods by month. An arrow points to the mean date, and is longer the "
        "more the floods are concentrated."
    )
    seasons = Figure(caption, partial(_draw_seasons, own, split_year), (9, 4))
    return Section(title, [text, sankey, seasons])


def drivers(regions: Sequence[Region], window_years: int) -> Section:
    names = {**{name: (label(name), "points") for name in MECHANISMS}, **DRIVERS}
    rows = [
        {
            "Region": region.name,
            "Series": with_unit(*names[key]),
            "Per decade": trend.slope * (POINTS_PER_DECADE if key in MECHANISMS else 10),
            "p": trend.p,
        }
        for region in regions
        for key, trend in region.trends.items()
    ]
    figures = [
        Figure(
            f"{region.name} ({region.sites:,}): means over {window_years} years.",
            partial(_draw_region_series, region),
            (10, 2.5),
        )
        for region in regions[:MAX_DRAWN_REGIONS]
        if region.smoothed.notna().to_numpy().any()
    ]
    caption = (
        "Trends of the yearly values. Spring is January to April, or July to October south of the "
        "equator. The prior 30 days end a week before each flood."
    )
    return Section("Mechanisms and their drivers", [*figures, Table(caption, rows)])


def _draw_pooled(region: Region, figure: Any) -> None:
    years = region.yearly.index.to_numpy()
    for axes, name in zip(figure.subplots(1, 3), MECHANISMS, strict=True):
        share, trend = region.yearly[name].clip(0, 1), region.trends[name]
        margin = 1.96 * np.sqrt(share * (1 - share) / region.floods)
        band = (100 * (share + side * margin).clip(0, 1) for side in (-1, 1))
        axes.fill_between(years, *band, color=COLOURS[name], alpha=0.2, linewidth=0)
        axes.plot(years, 100 * share, ".-", color=COLOURS[name], linewidth=0.8, markersize=3)
        line = trend.slope * years + (share - trend.slope * years).median()
        axes.plot(years, 100 * line, "--", color=INK)
        if not share.any():
            axes.set_ylim(-2, 100)
        test = p_value(trend.p)
        if np.isfinite(trend.slope):
            test = f"{POINTS_PER_DECADE * trend.slope:+.1f} points a decade, {test}"
        axes.set_title(f"{label(name)}\n{test}")
    figure.axes[0].set_ylabel("% of floods")


def _draw_slopes(sites: pd.DataFrame, figure: Any) -> None:
    limit = max(sites.filter(like="slope_").abs().quantile(0.98).max(), 1)
    layers = {label(name): sites.assign(slope=sites[f"slope_{name}"]) for name in MECHANISMS}
    style = Ramp(-limit, limit, ("#542788", "#f7f7f7", "#b35806"), "slope")
    panels = maps.panels(figure, layers, style, legend_title="Points a decade")
    for axes, name in zip(panels, MECHANISMS, strict=True):
        significant = sites.geometry[sites[f"p_{name}"] < ALPHA]
        maps.mark(axes, significant, s=90, facecolors="none", edgecolors="black")


def _draw_seasons(events: pd.DataFrame, split_year: int, figure: Any) -> None:
    events = events.assign(late=events["year"] >= split_year)
    groups = regimes.by_mechanism(events)
    panels = figure.subplots(1, len(groups), subplot_kw={"projection": "polar"}, squeeze=False)[0]
    means, months = regimes.seasons(events, ["mechanism", "late"]), np.arange(12) * np.pi / 6
    periods = [(theme.GREY, f"Before {split_year}"), (theme.RED, f"Since {split_year}")]
    for axes, (name, own) in zip(panels, groups.items(), strict=True):
        shares = pd.crosstab(own["date"].dt.month, own["late"], normalize="columns")
        shares = shares.reindex(range(1, 13), fill_value=0) / shares.to_numpy().max()
        for late, heights in shares.items():
            colour, (day, length) = periods[bool(late)][0], means.loc[(name, late)]
            axes.bar(months, heights, np.pi / 6, align="edge", color=colour, alpha=0.35)
            arrow = {"arrowstyle": "->", "color": colour, "linewidth": 1.8}
            axes.annotate("", (day / YEAR_DAYS * 2 * np.pi, length), (0, 0), arrowprops=arrow)
        axes.set(theta_zero_location="N", theta_direction=-1)
        axes.set(title=label(name), yticks=[], ylim=(0, 1.05))
        axes.set_xticks(months + np.pi / 12, charts.MONTH_INITIALS)
        axes.grid(False)
    keys = [panels[0].plot([], [], color=colour, label=text)[0] for colour, text in periods]
    figure.legend(handles=keys, loc="outside lower center", ncols=2)


def _draw_region_series(region: Region, figure: Any) -> None:
    present = [name for name in DRIVERS if name in region.smoothed]
    shares, *others = figure.subplots(1, 1 + len(present), squeeze=False, sharex=True)[0]
    for name in MECHANISMS:
        shares.plot(100 * region.smoothed[name].clip(0, 1), color=COLOURS[name], label=label(name))
    shares.set_title("% of floods")
    shares.locator_params("x", integer=True, nbins=4)
    for axes, name in zip(others, present, strict=True):
        axes.plot(region.smoothed[name], color=INK)
        axes.set_title(f"{with_unit(*DRIVERS[name])}\n{p_value(region.trends[name].p)}")
    figure.legend(loc="outside lower center", ncols=3)


def _draw_sankey(axes: Any, compared: pd.DataFrame) -> None:
    flows = pd.crosstab(compared["regime_early"], compared["regime_late"])
    flows = flows.reindex(index=REGIMES, columns=REGIMES, fill_value=0)
    gap = _GAP_SHARE * len(compared)
    leaving = _draw_bars(axes, flows.sum(axis=1), gap, left=True)
    arriving = _draw_bars(axes, flows.sum(axis=0), gap, left=False)
    x = np.linspace(0, 1, 50)
    eased = x * x * (3 - 2 * x)
    for source in leaving:
        for target in arriving:
            if count := flows.at[source, target]:
                top = leaving[source] + (arriving[target] - leaving[source]) * eased
                look = {"color": COLOURS[source], "alpha": 0.25 if source == target else 0.6}
                axes.fill_between(x, top, top + count, linewidth=0, **look)
                leaving[source] += count
                arriving[target] += count
    axes.invert_yaxis()
    axes.set_axis_off()


def _draw_bars(axes: Any, counts: pd.Series, gap: float, left: bool) -> dict[str, float]:
    """Draw one period's regimes, and return where each begins."""
    counts = counts[counts > 0]
    tops = (counts + gap).cumsum() - counts - gap
    middle, outwards = (-_BAR_WIDTH / 2, -1) if left else (1 + _BAR_WIDTH / 2, 1)
    for regime, count in counts.items():
        top, colour = tops[regime], COLOURS[str(regime)]
        axes.bar(middle, count, _BAR_WIDTH, top, color=colour, edgecolor=INK, linewidth=0.4)
        beside = middle + outwards * _BAR_WIDTH, top + count / 2
        text = f"{label(str(regime))} ({count})"
        axes.text(*beside, text, ha="right" if left else "left", va="center")
    return {str(regime): float(top) for regime, top in tops.items()}
