"""What flood-mechanisms and cluster-mechanisms tell their user."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from floodxai.explain.explanation import PREFIX
from floodxai.io.styles import Ramp
from floodxai.mechanisms import contributions, regimes
from floodxai.mechanisms.catchment import Catchment
from floodxai.mechanisms.lstm import FORCINGS, WINDOW_DAYS
from floodxai.mechanisms.model import BOUNDARY_GAP, FEATURES, MIN_SNOWFALL_MM, Classification
from floodxai.mechanisms.regimes import COLOURS, MECHANISMS, by_mechanism, label
from floodxai.mechanisms.study import Study
from floodxai.report import charts, maps
from floodxai.report.theme import BLUE, GREY, INK, RED
from floodxai.report.words import day_name, frame_table
from floodxai.runtime.result import Figure, Section, Table
from floodxai.runtime.words import listed

# A map of fewer catchments says less than their table.
_MIN_MAPPED_SITES = 3
_SHARE_STYLE = Ramp(0, 100, ("#fcfbfd", "#9e9ac8", "#3f007d"), "share")


def can_map(sites: pd.DataFrame) -> bool:
    return sites["longitude"].count() >= _MIN_MAPPED_SITES


def finding(events: pd.DataFrame, sites: pd.DataFrame) -> str:
    shares = {name: len(own) / len(events) for name, own in by_mechanism(events).items()}
    ranked = sorted(shares, key=lambda name: -shares[name])
    causes = listed([f"{shares[name]:.0%} to {label(name).lower()}" for name in ranked])
    count, mixed = sites["dominant"].count(), (sites["dominant"] == regimes.MIXTURE).sum()
    if count == 1:
        where = f"at {events['site'].iloc[0]}"
        rule = f"{'No one' if mixed else 'One'} mechanism dominates."
    else:
        where = f"in {count:,} catchments"
        rule = f"One mechanism dominates in {count - mixed:,}, a mixture in {mixed:,}."
    return f"Of {len(events):,} annual floods {where}, the networks attribute {causes}. {rule}"


def overview(sites: pd.DataFrame, events: pd.DataFrame) -> Section:
    rows = [
        {
            "Mechanism": label(name),
            "Floods": len(own),
            "Share (%)": round(100 * len(own) / len(events)),
            "Dominant in catchments": int((sites["dominant"] == name).sum()),
            "Networks that agree (%)": 100 * own["agreement"].mean(),
            "Near a boundary": int(own["near_boundary"].sum()),
        }
        for name, own in by_mechanism(events).items()
    ]
    parts: list[str | Figure | Table] = [
        f"Recent precipitation fell in the {events['recent_days'].iloc[0]} days up to the peak. "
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
    parts.append(Figure(caption, partial(_draw_climate, events), (9, 3.2)))
    return Section("Mechanisms", parts)


def clusters(classified: Classification) -> Section:
    rows = math.ceil(len(classified.model.centroids) / 4)
    caption = (
        "Centroids, with one standard deviation. A flood's six contributions are scaled so that "
        "their absolute values add up to 1."
    )
    parts: list[Any] = [Figure(caption, partial(_draw_centroids, classified), (9.5, 2.8 * rows))]
    if classified.silhouettes:
        caption = "The higher the silhouette, the better the clusters are separated. Red is in use."
        parts.append(charts.on_axes(caption, (5, 2.5), _draw_silhouettes, classified))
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


def skill(sites: pd.DataFrame, events: pd.DataFrame | None, min_nse: float) -> Section:
    modelled = sites.dropna(subset="nse")
    scores = {"LSTM": modelled["nse"], "Mean for the week of the year": modelled["baseline_nse"]}
    rows = [
        {"Predictor": name, "Median NSE": nse.median(), "Lowest": nse.min(), "Highest": nse.max()}
        for name, nse in scores.items()
    ]
    caption = "A catchment's NSE is the mean over its folds, each a run of held-out years."
    parts: list[str | Figure | Table] = [Table(caption, rows)]
    if can_map(modelled):
        caption = "Test NSE. The dotted line is the limit; values below 0 are drawn at 0."
        parts.append(Figure(caption, partial(_draw_skill, modelled, min_nse), (9.5, 3.2)))
    if events is not None:
        ratio = (events["held_out_peak"] / events["observed_peak"]).median()
        caption = "Annual peaks. The dotted lines mark a miss by half."
        parts += [
            f"A network that never saw a flood simulates a median of {ratio:.0%} of its peak. The "
            f"mean of all networks, which is what is explained, misses {events['missed'].sum():,} "
            f"of {len(events):,} peaks by half or more; these are flagged as missed. Every "
            "flood's attributions add up to its simulated rise above the baseline within "
            f"{events['completeness_error'].max():.2%}.",
            Figure(caption, partial(_draw_peaks, events), (8, 3.6)),
        ]
    headings = {"site": "Site", "years": "Years", "nse": "NSE", "left_out": "Why"}
    parts.append(frame_table("Catchments left out.", sites.dropna(subset="left_out"), headings))
    return Section("How well the networks do", parts)


def examples(found: Study, events: pd.DataFrame) -> Section:
    """For each mechanism, the well-simulated flood that is nearest to its mean pattern."""
    parts: list[str | Figure | Table] = [
        "Red days raised the simulated peak and blue days lowered it, against a baseline of no "
        "precipitation, 0 °C and the mean day length. The dashed line marks the recent period."
    ]
    for name, own in by_mechanism(events).items():
        patterns = own[contributions.SCALED_COLUMNS]
        miss = (own["simulated_peak"] / own["observed_peak"] - 1).abs()
        oddness = (patterns - patterns.mean()).abs().sum(axis=1)
        flood = own.loc[(oddness + miss).idxmin()]
        daily = found.daily(flood["site"])
        caption = (
            f"{label(name)}: {flood['site']} on {flood['date']:%Y-%m-%d}. Observed "
            f"{flood['observed_peak']:,.1f} {flood['unit']}, simulated "
            f"{flood['simulated_peak']:,.1f}."
        )
        days, catchment = daily[daily["date"] == flood["date"]], found.catchments[flood["site"]]
        parts.append(Figure(caption, partial(_draw_flood, flood, days, catchment), (10, 3.6)))
    return Section("A typical flood of each kind", parts)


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
    for name, own in by_mechanism(events).items():
        heights = own.get("observed_peak", own["site"])
        axes.scatter(own["date"], heights, color=COLOURS[name], label=label(name))
    if "unit" in events:
        axes.set_ylabel(f"Observed peak ({', '.join(events['unit'].unique())})")
    figure.legend(loc="outside lower center", ncols=3)


def _draw_climate(events: pd.DataFrame, figure: Any) -> None:
    season, weather = figure.subplots(1, 2)
    groups = by_mechanism(events)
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
    figure.legend(loc="outside lower center", ncols=3)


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
        axes.set_title(f"{index + 1}. {label(name)}\n{len(own):,} floods")
    panels[0].invert_yaxis()


def _draw_silhouettes(axes: Any, classified: Classification) -> None:
    scores = classified.silhouettes
    colours = [RED if count == len(classified.model.centroids) else BLUE for count in scores]
    axes.bar_label(axes.bar(list(scores), list(scores.values()), color=colours), fmt="%.2f")
    axes.set(xlabel="Clusters", ylabel="Mean silhouette", xticks=list(scores))


def _draw_skill(sites: pd.DataFrame, min_nse: float, figure: Any) -> None:
    where, spread = figure.subplots(1, 2, width_ratios=[2, 1])
    maps.draw(where, maps.as_points(sites), Ramp(0, 1, column="nse"), legend_title="NSE")
    spread.ecdf(sites["nse"].clip(lower=0), color=BLUE, label="LSTM")
    spread.ecdf(sites["baseline_nse"].clip(lower=0), color=GREY, label="Weekly mean")
    spread.axvline(min_nse, color=INK, linestyle=":", linewidth=1)
    spread.set(xlabel="NSE", ylabel="Share of catchments", xlim=(-0.02, 1))
    figure.legend(loc="outside lower right", ncols=2)


def _draw_peaks(events: pd.DataFrame, figure: Any) -> None:
    titles = {"held_out_peak": "The network that never saw it", "simulated_peak": "All networks"}
    observed, colours = events["observed_peak"], events["mechanism"].map(COLOURS)
    what = f"peak ({', '.join(events['unit'].unique())})"
    for axes, column in zip(figure.subplots(1, 2), titles, strict=True):
        # A network can simulate a peak below zero, which a logarithmic axis cannot show.
        simulated = events[column].clip(lower=observed.min() / 2)
        charts.against_observed(axes, observed, simulated, what, colour=colours)
        ends = np.array(axes.get_xlim())
        axes.plot(ends, np.outer(ends, [0.5, 1.5]), ":", color=INK, linewidth=0.8)
        axes.set(title=titles[column], ylabel=f"Simulated {what}")


def _draw_flood(flood: pd.Series, daily: pd.DataFrame, catchment: Catchment, figure: Any) -> None:
    panels = figure.subplot_mosaic(
        [["flow", "sums"], ["weather", "sums"], ["heat", "sums"]], width_ratios=[4, 1]
    )
    days, peak = -daily["days_before"].to_numpy(), catchment.dates.get_loc(flood["date"])
    panels["flow"].plot(days, catchment.discharge[peak + days], color=INK, linewidth=1)
    panels["flow"].set_ylabel(f"Discharge\n({flood['unit']})")
    panels["weather"].bar(days, daily["precipitation"], 1, color=BLUE)
    panels["weather"].set_ylabel("Precipitation\n(mm)", color=BLUE)
    temperature = panels["weather"].twinx()
    temperature.plot(days, daily["temperature"], color=RED, linewidth=0.8)
    temperature.set_ylabel("°C", color=RED)
    scores = daily[[PREFIX + name for name in FORCINGS]].to_numpy().T
    # The last days would otherwise take the whole colour scale.
    limit, edges = np.quantile(np.abs(scores), 0.99), (0.5 - WINDOW_DAYS, 0.5)
    cells = {"aspect": "auto", "interpolation": "nearest", "extent": (*edges, 2.5, -0.5)}
    heat = panels["heat"].imshow(scores, "RdBu_r", vmin=-limit, vmax=limit, **cells)
    panels["heat"].set_yticks(range(3), [name.replace("_", " ").capitalize() for name in FORCINGS])
    panels["heat"].set_xlabel("Days from the peak")
    figure.colorbar(heat, cax=panels["heat"].inset_axes((1.01, 0, 0.012, 1)), extend="both")
    for name in ("flow", "weather", "heat"):
        panels[name].axvline(0.5 - flood["recent_days"], color=GREY, linestyle="--", linewidth=0.8)
        panels[name].set_xlim(edges)
        panels[name].tick_params(labelbottom=name == "heat")
    sums = flood[contributions.WHY_COLUMNS].to_numpy(float)
    names = [feature.label.replace(" ", "\n", 1) for feature in FEATURES]
    panels["sums"].barh(names, sums, color=np.where(sums > 0, RED, BLUE))
    panels["sums"].invert_yaxis()
    panels["sums"].set_xlabel(f"Contribution ({flood['unit']})")
