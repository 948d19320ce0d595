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
from floodxai.mechanisms.trends import (
    DATE,
    DRIVERS,
    NO_CHANGE,
    SIZE,
    Region,
    TrendSettings,
    per_decade,
)
from floodxai.report import charts, maps, theme
from floodxai.report.theme import INK
from floodxai.report.words import p_value, with_unit
from floodxai.runtime.result import Figure, Section, Table
from floodxai.runtime.words import counted, listed
from floodxai.series.trend import ALPHA, PERMUTATIONS

MAX_DRAWN_REGIONS = 12
_BAR_WIDTH, _GAP_SHARE = 0.04, 0.05
_FALLING = dict(zip(MECHANISMS, (theme.SKY, theme.YELLOW, theme.PINK), strict=True))
SERIES = {
    **{name: (label(name), "points") for name in MECHANISMS},
    SIZE: ("Flood size", "%"),
    DATE: ("Flood date", "days"),
    **DRIVERS,
}
_DIVERGING = ("#542788", "#f7f7f7", "#b35806")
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
        if (trend := everywhere.trends[name]).p < everywhere.level:
            rate = abs(per_decade(name, trend.slope))
            by = f" by {rate:.1f} points a decade" if rate >= 0.05 else ""
            way = "rose" if trend.z > 0 else "fell"
            moves.append(f"{label(name).lower()} {way}{by} ({p_value(trend.p)})")
    span = f"From {everywhere.yearly.index[0]} to {everywhere.yearly.index[-1]}"
    if moves:
        sentences = [f"{span}, the share of floods from {listed(moves)}."]
    elif all(np.isnan(everywhere.trends[name].p) for name in MECHANISMS):
        sentences = [f"{span}, the catchments have too few years each for a test."]
    else:
        sentences = [f"{span}, no mechanism's share of all floods has a significant trend."]
    wordings = {
        SIZE: ("Floods grew by {:.1f}%", "Floods shrank by {:.1f}%"),
        DATE: ("Floods came {:.1f} days later", "Floods came {:.1f} days earlier"),
    }
    for name, (rising, falling) in wordings.items():
        if name in everywhere.trends and (trend := everywhere.trends[name]).p < ALPHA:
            change = (rising if trend.z > 0 else falling).format(abs(per_decade(name, trend.slope)))
            sentences.append(f"{change} each decade ({p_value(trend.p)}).")
    if (tested := changes.dropna()).size > 1:
        which = " with a long enough record" if len(tested) < len(changes) else ""
        sentences.append(
            f"The mechanisms changed significantly in {(tested != NO_CHANGE).sum():,} of "
            f"{len(tested):,} catchments{which}; a test at the {ALPHA:.0%} level gives up to "
            f"{ALPHA * len(tested):.1f} by chance."
        )
    return " ".join(sentences)


def methods(everywhere: Region, settings: TrendSettings, split_year: int | None) -> str:
    """``split_year`` is None if no catchment has both periods."""
    years, floods = everywhere.yearly.index, everywhere.floods.sum()
    hamed_rao = "Hamed and Rao (1998, doi:10.1016/S0022-1694(97)00125-X)"
    regional = (
        "a regional Kendall test, which sums the catchments' own scores. Its p came from "
        f"{PERMUTATIONS:,} permutations of runs of up to four years, the same for all catchments, "
        "with each score divided by its standard error"
    )
    text = (
        f"Trends were tested in {floods:,} floods of {counted(everywhere.sites, 'catchment')} "
        f"from {years[0]} to {years[-1]}, after Jiang et al. (2022, "
        "doi:10.5194/hess-26-6339-2022). In each catchment, a mechanism's trend is the Theil-Sen "
        f"slope of its share in moving windows of {settings.window_years} years. "
    )
    if settings.paper:
        text += (
            "Those windows, and the yearly shares of all catchments together, were tested at the "
            f"5% level with the Mann-Kendall test of {hamed_rao}. "
        )
    else:
        text += (
            "The yearly shares were tested with the Mann-Kendall test, whose variance was widened "
            f"for autocorrelation after {hamed_rao}. Pooled shares were tested with {regional}. "
            "Their slopes are least-squares slopes within catchments. The 5% level was divided "
            "among the mechanisms by Bonferroni's rule. "
        )
    measures = {
        SIZE: "the logarithm of each year's largest peak",
        DATE: "the flood's days from the circular mean date, in catchments with a clear season",
    }
    if tested := [words for name, words in measures.items() if name in everywhere.trends]:
        test = regional if settings.paper else "the same regional test"
        text += (
            f"Theil-Sen slopes were found for {', and for '.join(tested)}. These were tested in "
            f"each catchment, and pooled with {test}. Years without a flood were left out. "
        )
    if split_year:
        text += f"Regimes and seasons were compared before and from {split_year}."
    return text.rstrip()


def pooled(everywhere: Region, *, adjusted: bool) -> Section:
    caption = "Each year's share, with its 95% interval if floods were independent, and the trend."
    if adjusted:
        caption += " Shares are adjusted for which catchments have a flood in that year."
    if (hidden := (everywhere.floods.gt(0) & everywhere.yearly[MECHANISMS[0]].isna()).sum()) > 0:
        caption += f" Left out of the charts: {counted(hidden, 'year')} with few catchments"
        caption += ", which the test still uses." if adjusted else "."
    if everywhere.level < ALPHA:
        caption += f" As several are tested, a trend needs p < {everywhere.level:.3f}."
    figure = Figure(caption, partial(_draw_pooled, everywhere, MECHANISMS), (10, 3))
    return Section("All catchments together", [figure])


def size_and_date(everywhere: Region, sites: pd.DataFrame) -> Section:
    parts: list[str | Figure | Table] = []
    if names := [name for name in (SIZE, DATE) if name in everywhere.trends]:
        caption = "Each year's largest flood against its catchment's usual one, as a mean of all."
        parts.append(Figure(caption, partial(_draw_pooled, everywhere, names), (10, 3)))
    if SIZE not in names:
        parts.append("Flood size is not tested: the floods have no observed_peak.")
    if DATE not in names:
        parts.append("Flood date is not tested: no catchment's annual floods have a clear season.")
    rows = []
    for name in names:
        tested = sites.dropna(subset=f"p_{name}")
        slopes = tested[f"slope_{name}"][tested[f"p_{name}"] < ALPHA]
        counts = {"Tested": len(tested), "Up": (slopes > 0).sum(), "Down": (slopes < 0).sum()}
        rows.append({"Series": SERIES[name][0], **counts, "By chance": ALPHA * len(tested)})
    if mapped := [name for name in names if can_map(sites.dropna(subset=f"p_{name}"))]:
        draw = partial(_draw_each_slope, maps.as_points(sites), mapped)
        parts.append(
            Figure("Each catchment's trend. A black ring marks p < 0.05.", draw, (10, 4.2))
        )
    caption = "Catchments with a significant trend. A date that goes up comes later in the year."
    return Section("Flood size and date", [*parts, Table(caption, rows)])


def catchments(sites: pd.DataFrame, alarms: Mapping[str, Mapping[str, float]]) -> Section:
    parts: list[str | Figure | Table] = []
    tested = sites.dropna(subset="change")
    if can_map(tested):
        caption = "Slopes of the moving windows' shares. A black ring marks p < 0.05."
        draw = partial(_draw_slopes, maps.as_points(tested), MECHANISMS)
        parts.append(Figure(caption, draw, (10, 3)))
    names = {value: text for value, _, text in CHANGE_STYLE.entries}
    changed = []
    for site in tested[tested["change"] != NO_CHANGE].to_dict("records"):
        _, mechanism = site["change"].split("_", maxsplit=1)
        trend = {"Points a decade": site[f"slope_{mechanism}"], "p": site[f"p_{mechanism}"]}
        changed.append({"Site": site["site"], "Change": names[site["change"]], **trend})
    tests = {"Default": alarms["default"], "Paper: as published": alarms["paper"]}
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
    rows = [
        {
            "Region": region.name,
            "Series": with_unit(*SERIES[key]),
            "Per decade": per_decade(key, trend.slope),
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
    caption = "Trends of the yearly values."
    if DRIVERS.keys() & regions[0].trends.keys():
        caption += (
            " Spring is January to April, or July to October south of the equator. The prior 30 "
            "days end a week before each flood."
        )
    return Section("Mechanisms and their drivers", [*figures, Table(caption, rows)])


def _draw_pooled(region: Region, names: Sequence[str], figure: Any) -> None:
    years = region.yearly.index.to_numpy()
    for axes, name in zip(figure.subplots(1, len(names), squeeze=False)[0], names, strict=True):
        values, trend, (title, unit) = region.yearly[name], region.trends[name], SERIES[name]
        colour, rate = COLOURS.get(name, theme.BLUE), per_decade(name, trend.slope)
        if name in MECHANISMS:
            values = 100 * values
            margin = 1.96 * np.sqrt(values * (100 - values) / region.floods)
            band = ((values + side * margin).clip(0, 100) for side in (-1, 1))
            axes.fill_between(years, *band, color=colour, alpha=0.2, linewidth=0, label="95%")
            if not values.any():
                axes.set_ylim(-2, 100)
        axes.plot(years, values, ".-", color=colour, linewidth=0.8, markersize=3, label="Year")
        line = rate / 10 * years + (values - rate / 10 * years).mean()
        axes.plot(years, np.where(values.notna(), line, np.nan), "--", color=INK, label="Trend")
        slope = f"{rate:+.1f} {unit} a decade, " if np.isfinite(rate) else ""
        scale = {SIZE: "% above the usual", DATE: "Days after the usual"}.get(name, "% of floods")
        axes.set(title=f"{title}\n{slope}{p_value(trend.p)}", ylabel=scale)
        axes.locator_params("x", integer=True, nbins=6)


def _draw_slopes(sites: pd.DataFrame, names: Sequence[str], figure: Any) -> None:
    limit = max(sites[[f"slope_{name}" for name in names]].abs().quantile(0.98).max(), 1)
    layers = {SERIES[name][0]: sites.assign(slope=sites[f"slope_{name}"]) for name in names}
    style, unit = Ramp(-limit, limit, _DIVERGING, "slope"), SERIES[names[0]][1]
    panels = maps.panels(figure, layers, style, legend_title=f"{unit.capitalize()} a decade")
    for axes, name in zip(panels, names, strict=True):
        significant = sites.geometry[sites[f"p_{name}"] < ALPHA]
        ring = {"s": np.clip(6000 / len(sites), 16, 90), "linewidths": 0.8}
        maps.mark(axes, significant, facecolors="none", edgecolors="black", **ring)


def _draw_each_slope(sites: pd.DataFrame, names: Sequence[str], figure: Any) -> None:
    """For slopes of different units, which each need a scale."""
    for part, name in zip(figure.subfigures(1, len(names), squeeze=False)[0], names, strict=True):
        _draw_slopes(sites.dropna(subset=f"p_{name}"), [name], part)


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
        shares.plot(100 * region.smoothed[name], color=COLOURS[name], label=label(name))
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
