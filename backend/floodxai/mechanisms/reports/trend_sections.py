"""Report sections of mechanism-trends."""

from collections.abc import Mapping, Sequence
from functools import partial

import pandas as pd

from floodxai.io.styles import Categories
from floodxai.mechanisms.regimes import (
    ANTECEDENT,
    COLOURS,
    LEFT_OUT_COLOUR,
    MECHANISMS,
    RECENT,
    SNOWMELT,
    label,
)
from floodxai.mechanisms.regions import DRIVERS, Region
from floodxai.mechanisms.reports import drawing, sankey, trend_figures
from floodxai.mechanisms.trend_tests import ALPHA
from floodxai.mechanisms.trends import NO_CHANGE, POINTS_PER_DECADE, Rules
from floodxai.report import theme
from floodxai.runtime.result import Figure, Section, Table
from floodxai.runtime.words import listed

MAX_DRAWN_REGIONS = 12
_FALLING = {RECENT: theme.SKY, ANTECEDENT: theme.YELLOW, SNOWMELT: theme.PINK}
CHANGE_STYLE = Categories(
    [
        *(
            (f"{way}_{name}", colours[name], f"{way.capitalize()} {label(name).lower()}")
            for name in MECHANISMS
            for way, colours in (("more", COLOURS), ("less", _FALLING))
        ),
        (NO_CHANGE, "#bbbbbb", "No significant change"),
        (None, LEFT_OUT_COLOUR, "Record too short"),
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
            moves.append(f"{label(name).lower()} {way}{by} ({trend_figures.p_text(trend.p)})")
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


def pooled(everywhere: Region, rules: Rules) -> Section:
    caption = "Each year's share, with its 95% interval and the Theil-Sen line."
    if not rules.paper:
        caption += " Shares are adjusted for which catchments have a flood in that year."
    return Section(
        "All catchments together",
        [Figure(caption, partial(trend_figures.pooled, everywhere), (10, 3))],
    )


def catchments(sites: pd.DataFrame, alarms: Mapping[str, Mapping[str, float]]) -> Section:
    parts: list[str | Figure | Table] = []
    tested = sites.dropna(subset="change")
    if drawing.can_map(tested):
        caption = "Slopes of the moving windows' shares. A black ring marks p < 0.05."
        parts.append(Figure(caption, partial(trend_figures.slopes, tested), (10, 2.8)))
    names = {value: text for value, _, text in CHANGE_STYLE.entries}
    changed = [
        {
            "Site": site["site"],
            "Change": names[site["change"]],
            "Points a decade": site[f"slope_{site['change'][5:]}"],
            "p": site[f"p_{site['change'][5:]}"],
        }
        for site in tested[tested["change"] != NO_CHANGE].to_dict("records")
    ]
    rates = [
        {
            "Test": name,
            "Per catchment (%)": 100 * rate["catchment"],
            "Pooled (%)": 100 * rate["pooled"],
        }
        for name, rate in zip(
            ("Default: on years", "Paper: as published"), alarms.values(), strict=True
        )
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
    return Section(
        title,
        [
            f"The regime differs between the periods in {shifted:,} of {len(compared):,} "
            "catchments. This is no test: a single flood can change a regime. The median shift of "
            f"the mean flood date is {compared['season_shift_days'].median():+.1f} days.",
            Figure(
                "Catchments by regime, earlier on the left and later on the right.",
                lambda figure: sankey.draw(
                    figure.subplots(), compared["regime_early"], compared["regime_late"]
                ),
                (10, 4),
            ),
            Figure(
                "Each mechanism's floods by month. An arrow points to the mean date, and is longer "
                "the more the floods are concentrated.",
                partial(trend_figures.seasons, own, split_year),
                (9, 4),
            ),
        ],
    )


def drivers(regions: Sequence[Region], rules: Rules) -> Section:
    names = {**{name: (label(name), "points") for name in MECHANISMS}, **DRIVERS}
    rows = [
        {
            "Region": region.name,
            "Series": f"{names[key][0]} ({names[key][1]})",
            "Per decade": trend.slope * (POINTS_PER_DECADE if key in MECHANISMS else 10),
            "p": trend.p,
        }
        for region in regions
        for key, trend in region.trends.items()
    ]
    figures = [
        Figure(
            f"{region.name} ({region.sites:,}): means over {rules.window_years} years.",
            partial(trend_figures.region_series, region),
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
