"""Report sections on the mechanisms and the clusters behind them."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from floodxai.io.styles import Ramp
from floodxai.mechanisms import contributions, legend, regimes
from floodxai.mechanisms.classification import Classification
from floodxai.mechanisms.clusters import BOUNDARY_GAP, MIN_SNOWFALL_MM
from floodxai.mechanisms.regimes import COLOURS, MECHANISMS, label
from floodxai.report import charts, maps
from floodxai.report.theme import BLUE, INK, RED
from floodxai.report.words import (
    day_name,
)
from floodxai.runtime.result import Figure, Section, Table

# A map of fewer catchments says less than their table.
_MIN_MAPPED_SITES = 3
_SHARE_STYLE = Ramp(0, 100, ("#fcfbfd", "#9e9ac8", "#3f007d"), "share")


def can_map(sites: pd.DataFrame) -> bool:
    return sites["longitude"].count() >= _MIN_MAPPED_SITES


def overview(sites: pd.DataFrame, classified: Classification) -> Section:
    events = classified.events
    rows = [
        {
            "Mechanism": label(name),
            "Floods": len(own),
            "Share (%)": round(100 * len(own) / len(events)),
            "Dominant in catchments": int((sites["dominant"] == name).sum()),
            "Networks that agree (%)": 100 * own["agreement"].mean(),
            "Near a boundary": int(own["near_boundary"].sum()),
        }
        for name in MECHANISMS
        if len(own := events[events["mechanism"] == name])
    ]
    parts: list[str | Figure | Table] = [
        f"Recent precipitation fell in the {classified.recent_days} days up to the peak. "
        "Antecedent precipitation fell before them, and reached the river slowly or wetted the "
        "soil. Snowmelt floods are those that the networks owe largely to temperature, after at "
        f"least {MIN_SNOWFALL_MM} mm of snow.",
        Table(
            f"A flood near a boundary is less than {BOUNDARY_GAP:.2f} nearer to its own centroid "
            "than to one of another mechanism, and probably had both causes.",
            rows,
        ),
    ]
    if can_map(sites):
        sites, lead = maps.as_points(sites), regimes.DOMINANT_LEAD_POINTS
        caption = f"A mechanism dominates where its share leads the next by over {lead} points."
        parts.append(charts.on_axes(caption, (9, 4.4), _draw_regimes, sites))
        caption = "Each mechanism's share of the floods."
        parts.append(Figure(caption, partial(_draw_shares, sites), (10, 3)))
    else:
        parts.append(Figure("The annual floods.", partial(_draw_floods, events), (9, 3)))
    caption = "The season and the weather of each mechanism's floods."
    return Section(
        "Mechanisms", [*parts, Figure(caption, partial(_draw_climate, events), (9, 3.2))]
    )


def clusters(classified: Classification) -> Section:
    rows = math.ceil(len(classified.clusters.centroids) / 4)
    parts: list[str | Figure | Table] = [
        Figure(
            "Centroids, with one standard deviation. A flood's six contributions are scaled so "
            "that their absolute values add up to 1.",
            partial(_draw_centroids, classified),
            (9.5, 2.8 * rows),
        )
    ]
    if classified.silhouettes:
        caption = "The higher the silhouette, the better the clusters are separated. Red is in use."
        parts.append(Figure(caption, partial(_draw_silhouettes, classified), (5, 2.5)))
    else:
        parts.append("The centroids come from an earlier run.")
    return Section("Clusters", parts)


def catchments(sites: pd.DataFrame) -> Section:
    rows = [
        {
            "Site": site["site"],
            "NSE": site.get("nse"),
            "Floods": int(site["floods"]),
            "Regime": label(site["regime"]),
            **{f"{label(n).split()[0]} (%)": round(100 * site[f"share_{n}"]) for n in MECHANISMS},
            "Mean date": day_name(site["mean_flood_day"]),
        }
        for site in sites.dropna(subset="regime").to_dict("records")
    ]
    return Section("Catchments", [Table("The catchments that were classified.", rows)])


def _draw_regimes(axes: Any, sites: pd.DataFrame) -> None:
    style = regimes.style("regime")
    counts = np.bincount(style.class_of(sites["regime"]), minlength=len(style.entries))
    entries = [
        (regime, colour, f"{name} ({count})")
        for (regime, colour, name), count in zip(style.entries, counts, strict=True)
    ]
    maps.draw(axes, sites, replace(style, entries=entries))


def _draw_shares(sites: pd.DataFrame, figure: Any) -> None:
    layers = {label(name): sites.assign(share=100 * sites[f"share_{name}"]) for name in MECHANISMS}
    maps.panels(figure, layers, _SHARE_STYLE, legend_title="% of floods")


def _draw_floods(events: pd.DataFrame, figure: Any) -> None:
    axes = figure.subplots()
    for name in MECHANISMS:
        if len(own := events[events["mechanism"] == name]):
            heights = own.get("observed_peak", own["site"])
            axes.scatter(own["date"], heights, color=COLOURS[name], label=label(name))
    if "unit" in events:
        axes.set_ylabel(f"Observed peak ({', '.join(events['unit'].unique())})")
    figure.legend(loc="outside lower center", ncols=3)


def _draw_climate(events: pd.DataFrame, figure: Any) -> None:
    season, weather = figure.subplots(1, 2)
    names = [name for name in MECHANISMS if (events["mechanism"] == name).any()]
    groups = [events[events["mechanism"] == name] for name in names]
    season.hist(
        [own["date"].dt.day_of_year for own in groups],
        np.linspace(0, 366, 25),
        stacked=True,
        color=[COLOURS[name] for name in names],
        label=[label(name) for name in names],
    )
    season.set_xticks((np.arange(12) + 0.5) * 366 / 12, charts.MONTH_INITIALS)
    season.set_ylabel("Floods")
    rain = events.get("precipitation_recent", pd.Series(np.nan, events.index))
    charts.dots(weather, events["snowfall"], rain, events["mechanism"].map(COLOURS))
    weather.set(xlabel="Snowfall in 180 days (mm)", ylabel="Recent precipitation (mm)")
    figure.legend(loc="outside lower center", ncols=3)


def _draw_centroids(classified: Classification, figure: Any) -> None:
    found, events = classified.clusters, classified.events
    panels = charts.panel_grid(figure, len(found.centroids), columns=4, sharex=True, sharey=True)
    for index, axes in enumerate(panels):
        own, name = events[events["cluster"].eq(index + 1).fillna(False)], found.mechanisms[index]
        axes.barh(
            [feature.label for feature in legend.FEATURES],
            found.centroids[index],
            xerr=own[contributions.SCALED_COLUMNS].std().fillna(0),
            color=COLOURS[name],
            error_kw={"linewidth": 0.8},
        )
        axes.axvline(0, color=INK, linewidth=0.6)
        axes.set_title(f"{index + 1}. {label(name)}\n{len(own):,} floods")
    panels[0].invert_yaxis()


def _draw_silhouettes(classified: Classification, figure: Any) -> None:
    axes, scores = figure.subplots(), classified.silhouettes
    colours = [RED if count == len(classified.clusters.centroids) else BLUE for count in scores]
    axes.bar_label(axes.bar(list(scores), list(scores.values()), color=colours), fmt="%.2f")
    axes.set(xlabel="Clusters", ylabel="Mean silhouette", xticks=list(scores))
