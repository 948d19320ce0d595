"""What flood-mechanisms and cluster-mechanisms tell their user."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from floodxai.io.styles import Ramp
from floodxai.mechanisms import contributions, regimes
from floodxai.mechanisms.model import BOUNDARY_GAP, FEATURES, MIN_SNOWFALL_MM, Classification
from floodxai.mechanisms.regimes import (
    CLASSES,
    COLOURS,
    MECHANISMS,
    UNFAMILIAR,
    by_mechanism,
    label,
)
from floodxai.report import charts, maps
from floodxai.report.theme import BLUE, INK, RED
from floodxai.report.words import day_name, named
from floodxai.runtime.result import Figure, Section, Table
from floodxai.runtime.words import counted, listed

# A map of fewer catchments says less than their table.
_MIN_MAPPED_SITES = 3
_SHARE_STYLE = Ramp(0, 100, ("#fcfbfd", "#9e9ac8", "#3f007d"), "share")


def can_map(sites: pd.DataFrame) -> bool:
    return sites["longitude"].count() >= _MIN_MAPPED_SITES


def by_class(events: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """As ``by_mechanism``, with the unfamiliar floods."""
    return {name: own for name in CLASSES if len(own := events[events["mechanism"] == name])}


def finding(events: pd.DataFrame, sites: pd.DataFrame) -> str:
    shares = {name: len(own) / len(events) for name, own in by_mechanism(events).items()}
    ranked = sorted(shares, key=lambda name: -shares[name])
    causes = listed([f"{shares[n]:.0%} to {label(n).lower()}" for n in ranked] or ["none"])
    odd = (events["mechanism"] == UNFAMILIAR).sum()
    rest = f" No mechanism is given to {counted(odd, 'unfamiliar flood')}." if odd else ""
    count, mixed = sites["dominant"].count(), (~sites["dominant"].dropna().isin(MECHANISMS)).sum()
    if count == 1:
        site = sites.dropna(subset="dominant").iloc[0]
        where = f"at {named(site['site'], site.get('name'))}"
        rule = f"{'No one' if mixed else 'One'} mechanism dominates."
    else:
        where = f"in {count:,} catchments"
        rule = f"One mechanism dominates in {count - mixed:,}, a mixture in {mixed:,}."
    return f"Of {len(events):,} floods {where}, the networks attribute {causes}.{rest} {rule}"


def overview(sites: pd.DataFrame, events: pd.DataFrame) -> Section:
    has_flag = "rain_on_snow" in events
    rows = [
        {
            "Mechanism": label(name),
            "Floods": len(own),
            "Share (%)": round(100 * len(own) / len(events)),
            "Dominant in catchments": int((sites["dominant"] == name).sum()),
            "Networks that agree (%)": 100 * own["agreement"].mean(),
            "Near a boundary": int(own["near_boundary"].sum()),
            **({"Rain on snow": int(own["rain_on_snow"].eq(True).sum())} if has_flag else {}),
        }
        for name, own in by_class(events).items()
    ]
    parts: list[str | Figure | Table] = [
        f"Recent precipitation fell in the {events['recent_days'].iloc[0]} days up to the peak. "
        "Antecedent precipitation fell before them, and reached the river slowly or wetted the "
        "soil. Snowmelt floods are those that the networks owe largely to temperature, after at "
        f"least {MIN_SNOWFALL_MM} mm of snow. An unfamiliar flood is far from every centroid.",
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
        parts.append(Figure("The floods.", partial(_draw_floods, events), (9, 3)))
    caption = "The season and the weather of each mechanism's floods."
    parts.append(Figure(caption, partial(_draw_climate, events), (9, 3.2)))
    return Section("Mechanisms", parts)


def clusters(classified: Classification) -> Section:
    rows = math.ceil(len(classified.model.centroids) / 4)
    caption = (
        "Centroids, with one standard deviation of this run's floods. A flood's six contributions "
        "are scaled so that their absolute values add up to 1."
    )
    parts: list[Any] = [Figure(caption, partial(_draw_centroids, classified), (9.5, 2.8 * rows))]
    if classified.silhouettes:
        caption = "The higher the silhouette, the better the clusters are separated. Red is in use."
        parts.append(charts.on_axes(caption, (5, 2.5), _draw_silhouettes, classified))
    elif classified.model.details.is_reference:
        parts.append(
            "The centroids are the fixed reference, clustered from the floods of US catchments. A "
            "flood's mechanism therefore does not depend on the other floods of this run."
        )
    else:
        parts.append("The centroids come from an earlier run.")
    return Section("Clusters", parts)


def catchments(sites: pd.DataFrame) -> Section:
    rows = [
        {
            "Site": site["site"],
            "NSE": site.get("nse"),
            **(
                {"KGE": site["kge"], "Peak bias (%)": 100 * site["peak_bias"]}
                if "kge" in site
                else {}
            ),
            "Floods": int(site["floods"]),
            "Regime": label(site["regime"]),
            **{f"{label(n).split()[0]} (%)": round(100 * site[f"share_{n}"]) for n in MECHANISMS},
            "Mean date": day_name(site["mean_flood_day"]),
        }
        for site in sites.dropna(subset="regime").to_dict("records")
    ]
    return Section("Catchments", [Table("The catchments that were classified.", rows)])


def _draw_regimes(axes: Any, sites: pd.DataFrame) -> None:
    style = regimes.REGIME_STYLE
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
    for name, own in by_class(events).items():
        heights = own.get("observed_peak", own["site"])
        axes.scatter(own["date"], heights, color=COLOURS[name], label=label(name))
    if "unit" in events:
        axes.set_ylabel(f"Observed peak ({', '.join(events['unit'].unique())})")
    figure.legend(loc="outside lower center", ncols=4)


def _draw_climate(events: pd.DataFrame, figure: Any) -> None:
    season, weather = figure.subplots(1, 2)
    groups = by_class(events)
    season.hist(
        [own["date"].dt.day_of_year for own in groups.values()],
        np.linspace(0, 366, 25),
        stacked=True,
        color=[COLOURS[name] for name in groups],
        label=[label(name) for name in groups],
    )
    season.set_xticks((np.arange(12) + 0.5) * 366 / 12, charts.MONTH_INITIALS)
    season.set_ylabel("Floods")
    rain = events.get("precipitation_recent", pd.Series(np.nan, events.index))
    charts.dots(weather, events["snowfall"], rain, events["mechanism"].map(COLOURS))
    weather.set(xlabel="Snowfall in 180 days (mm)", ylabel="Recent precipitation (mm)")
    figure.legend(loc="outside lower center", ncols=4)


def _draw_centroids(classified: Classification, figure: Any) -> None:
    found, events = classified.model, classified.events
    panels = charts.panel_grid(figure, len(found.centroids), columns=4, sharex=True, sharey=True)
    for index, axes in enumerate(panels):
        own, name = events[events["cluster"].eq(index + 1).fillna(False)], found.mechanisms[index]
        axes.barh(
            [feature.label for feature in FEATURES],
            found.centroids[index],
            xerr=own[contributions.SCALED_COLUMNS].std().fillna(0),
            color=COLOURS[name],
            error_kw={"linewidth": 0.8},
        )
        axes.axvline(0, color=INK, linewidth=0.6)
        axes.set_title(f"{index + 1}. {label(name)}\n{counted(len(own), 'flood')}")
    panels[0].invert_yaxis()


def _draw_silhouettes(axes: Any, classified: Classification) -> None:
    scores = classified.silhouettes
    colours = [RED if count == len(classified.model.centroids) else BLUE for count in scores]
    axes.bar_label(axes.bar(list(scores), list(scores.values()), color=colours), fmt="%.2f")
    axes.set(xlabel="Clusters", ylabel="Mean silhouette", xticks=list(scores))
