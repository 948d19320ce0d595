"""Report sections on the networks: how well they simulate, and what they say of single floods."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from floodxai.explain.explanation import PREFIX
from floodxai.io.styles import Ramp
from floodxai.mechanisms import contributions, legend
from floodxai.mechanisms.catchment import Catchment
from floodxai.mechanisms.classification import Classification
from floodxai.mechanisms.network import DRIVERS, WINDOW_DAYS
from floodxai.mechanisms.regimes import COLOURS, MECHANISMS, label
from floodxai.mechanisms.reports.cluster_report import can_map
from floodxai.mechanisms.study import Study
from floodxai.report import charts, maps
from floodxai.report.theme import BLUE, GREY, INK, RED
from floodxai.runtime.result import Figure, Section, Table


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
        parts += [
            f"A network that never saw a flood simulates a median of {ratio:.0%} of its peak. The "
            f"mean of all networks, which is what is explained, misses {events['missed'].sum():,} "
            f"of {len(events):,} peaks by half or more; these are flagged as missed. Every "
            "flood's attributions add up to its simulated rise above the baseline within "
            f"{events['completeness_error'].max():.2%}.",
            Figure(
                "Annual peaks. The dotted lines mark a miss by half.",
                partial(_draw_peaks, events),
                (8, 3.6),
            ),
        ]
    left_out = [
        {"Site": row["site"], "Years": row["years"], "NSE": row["nse"], "Why": row["left_out"]}
        for row in sites.dropna(subset="left_out").to_dict("records")
    ]
    return Section("How well the networks do", [*parts, Table("Catchments left out.", left_out)])


def examples(found: Study, classified: Classification) -> Section:
    """For each mechanism, the well-simulated flood that is nearest to its mean pattern."""
    parts: list[str | Figure | Table] = [
        "Red days raised the simulated peak and blue days lowered it, against a baseline of no "
        "precipitation, 0 °C and the mean day length. The dashed line marks the recent period."
    ]
    for name in MECHANISMS:
        if (own := classified.events[classified.events["mechanism"] == name]).empty:
            continue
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
        parts.append(Figure(caption, partial(draw_flood, flood, days, catchment), (10, 3.6)))
    return Section("A typical flood of each kind", parts)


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


def draw_flood(flood: pd.Series, daily: pd.DataFrame, catchment: Catchment, figure: Any) -> None:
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
    scores = daily[[PREFIX + name for name in DRIVERS]].to_numpy().T
    # The last days would otherwise take the whole colour scale.
    limit, edges = np.quantile(np.abs(scores), 0.99), (0.5 - WINDOW_DAYS, 0.5)
    heat = panels["heat"].imshow(
        scores,
        "RdBu_r",
        aspect="auto",
        interpolation="nearest",
        vmin=-limit,
        vmax=limit,
        extent=(*edges, 2.5, -0.5),
    )
    panels["heat"].set_yticks(range(3), [name.replace("_", " ").capitalize() for name in DRIVERS])
    panels["heat"].set_xlabel("Days from the peak")
    figure.colorbar(heat, cax=panels["heat"].inset_axes((1.01, 0, 0.012, 1)), extend="both")
    for name in ("flow", "weather", "heat"):
        panels[name].axvline(0.5 - flood["recent_days"], color=GREY, linestyle="--", linewidth=0.8)
        panels[name].set_xlim(edges)
        panels[name].tick_params(labelbottom=name == "heat")
    sums = flood[contributions.WHY_COLUMNS].to_numpy(float)
    names = [feature.label.replace(" ", "\n", 1) for feature in legend.FEATURES]
    panels["sums"].barh(names, sums, color=np.where(sums > 0, RED, BLUE))
    panels["sums"].invert_yaxis()
    panels["sums"].set_xlabel(f"Contribution ({flood['unit']})")
