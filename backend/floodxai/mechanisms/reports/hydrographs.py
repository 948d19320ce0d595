"""How well the networks follow each river, and what each day added to a flood."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from floodxai.explain.explanation import PREFIX
from floodxai.io.styles import Ramp
from floodxai.mechanisms import contributions
from floodxai.mechanisms.model import features_of
from floodxai.mechanisms.regimes import COLOURS, by_mechanism, label
from floodxai.mechanisms.reports.mechanisms import by_class, can_map
from floodxai.mechanisms.study import Study
from floodxai.report import charts, maps
from floodxai.report.theme import BLUE, GREY, INK, ORANGE, RED
from floodxai.report.words import frame_table
from floodxai.runtime.result import Figure, Section, Table
from floodxai.runtime.words import short_number

HOW_TO_READ = (
    "Red days raised the simulated peak and blue days lowered it. The baseline is no "
    "precipitation, the mean day length and the temperature in the caption. The dashed line marks "
    "the recent period."
)
# Beyond these, a page says what went wrong.
_POOR_CORRELATION, _LARGE_VOLUME_BIAS, _LARGE_PEAK_BIAS = 0.8, 0.15, 0.3
_ONE_DAYS_ERROR_SHARE = 0.5


def skill(sites: pd.DataFrame, events: pd.DataFrame | None, min_nse: float) -> Section:
    modelled = sites.dropna(subset="nse")
    scores = {"LSTM": modelled["nse"], "Mean for the week of the year": modelled["baseline_nse"]}
    rows = [
        {"Predictor": name, "Median NSE": nse.median(), "Lowest": nse.min(), "Highest": nse.max()}
        for name, nse in scores.items()
    ]
    caption = "A catchment's NSE is that of all its days, each from networks that never saw it."
    parts: list[str | Figure | Table] = [
        Table(caption, rows),
        f"The median KGE is {modelled['kge'].median():.2f}.",
    ]
    if can_map(modelled):
        caption = "Test NSE. The dotted line is the limit; values below 0 are drawn at 0."
        parts.append(Figure(caption, partial(_draw_skill, modelled, min_nse), (9.5, 3.2)))
    if events is not None:
        ratio = (events["held_out_peak"] / events["observed_peak"]).median()
        caption = "The peaks. The dotted lines mark a miss by half."
        parts += [
            f"Networks that never saw a flood simulate a median of {ratio:.0%} of its peak. The "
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
    parts: list[str | Figure | Table] = [HOW_TO_READ]
    for own in by_mechanism(events).values():
        patterns = own[contributions.SCALED_COLUMNS]
        miss = (own["simulated_peak"] / own["observed_peak"] - 1).abs()
        oddness = (patterns - patterns.mean()).abs().sum(axis=1)
        flood = own.loc[(oddness + miss).idxmin()]
        daily = found.daily(flood["site"])
        days = daily[daily["date"] == flood["date"]]
        parts.append(flood_figure(flood, days, found.hydrograph(flood["site"])))
    return Section("A typical flood of each kind", parts)


def flood_figure(flood: pd.Series, daily: pd.DataFrame, hydrograph: pd.DataFrame) -> Figure:
    """``daily`` has the flood's days, and ``hydrograph`` the flows by date."""
    observed = flood["observed_peak"]
    measured = "" if np.isnan(observed) else f", and {short_number(observed)} observed"
    doubt = " Beyond the record: the networks level off." if flood.get("beyond_training") else ""
    caption = (
        f"{label(flood['mechanism'])}: {flood['site']} on {flood['date']:%Y-%m-%d}. "
        f"{short_number(flood['simulated_peak'])} {flood['unit']} simulated{measured}. Baseline "
        f"{flood['baseline_temperature']:.0f} °C.{doubt}"
    )
    days = pd.date_range(end=flood["date"], periods=len(daily))
    flows = hydrograph.set_index("date")[["observed", "simulated"]].reindex(days)
    return Figure(caption, partial(_draw_flood, flood, daily, flows), (10, 3.9))


def pages(found: Study, events: pd.DataFrame | None, most: int) -> list[Section]:
    """A page for each catchment, the worst fit first."""
    sites = found.sites.loc[list(found.modelled)].sort_values("nse", kind="stable")
    if not most:
        return []
    opening = "Every simulated day is from networks that never saw its discharge."
    if len(sites) > most:
        opening += f" These are the {most} worst fits of {len(sites):,}; pages sets how many."
    parts: list[str | Figure | Table] = [opening]
    for site, scores in sites.head(most).iterrows():
        own = None if events is None else events[events["site"] == site]
        rain = found.catchments[str(site)].forcings[:, 0]
        days = found.hydrograph(str(site)).assign(precipitation=rain)
        caption = _verdict(str(site), scores, days)
        parts.append(Figure(caption, partial(_draw_page, days, own), (10, 5)))
    return [Section("Each catchment", parts)]


def _verdict(site: str, scores: pd.Series, days: pd.DataFrame) -> str:
    volume, peaks = scores["volume_bias"], scores["peak_bias"]
    remarks = [f"{site}: NSE {scores['nse']:.2f}, KGE {scores['kge']:.2f}."]
    if pd.notna(scores["left_out"]):
        remarks.append(f"Left out: {scores['left_out']}.")
    errors = (days["observed"] - days["simulated"]) ** 2
    if (share := errors.max() / errors.sum()) > _ONE_DAYS_ERROR_SHARE:
        day = days.loc[errors.idxmax()]
        remarks.append(
            f"One day makes {share:.0%} of the squared error: {day['date']:%Y-%m-%d}, with "
            f"{short_number(day['observed'])} {day['unit']} observed and "
            f"{short_number(day['simulated'])} simulated. Check its flow and its rain."
        )
    elif scores["correlation"] < _POOR_CORRELATION:
        remarks.append(
            f"The flow follows the weather only loosely (correlation {scores['correlation']:.2f}). "
            "Look for a dam, storms that the rain data miss, or dates that are a day off."
        )
    if abs(volume) > _LARGE_VOLUME_BIAS:
        remarks.append(f"The volume is off by {volume:+.0%}: see whether some years differ.")
    if abs(peaks) > _LARGE_PEAK_BIAS:
        remarks.append(f"The annual peaks are off by {peaks:+.0%}.")
    return " ".join(remarks)


def _draw_flows(axes: Any, x: Any, flows: pd.DataFrame, unit: str) -> None:
    for name, colour in (("observed", INK), ("simulated", ORANGE)):
        if flows[name].notna().any():
            axes.plot(x, flows[name], color=colour, linewidth=0.9, label=name.capitalize())
    axes.set_ylabel(f"Flow ({unit})")


def _draw_page(days: pd.DataFrame, events: pd.DataFrame | None, figure: Any) -> None:
    panels = figure.subplot_mosaic([["flood", "flood"], ["record", "season"]], width_ratios=[3, 1])
    site, unit = days[["site", "unit"]].iloc[0]
    flows = days.set_index("date")[["observed", "simulated"]].dropna()
    around = days[(days["date"] - flows["observed"].idxmax()).abs().dt.days <= 183]
    _draw_flows(panels["flood"], around["date"], around, unit)
    panels["flood"].set_title(f"{site}: the year of the largest flood", parse_math=False)
    panels["flood"].set_ylim(0, 1.4 * around[["observed", "simulated"]].max(axis=None))
    rain = panels["flood"].twinx()
    rain.fill_between(around["date"], around["precipitation"], step="mid", color=BLUE, linewidth=0)
    rain.set_ylim(3.5 * max(around["precipitation"].max(), 1), 0)
    rain.set_ylabel("Precipitation (mm)", color=BLUE)
    rain.grid(False)
    highest = flows.resample("MS").max()
    _draw_flows(panels["record"], highest.index + pd.Timedelta(days=15), highest, unit)
    panels["record"].set_title("Each month's highest flow, and the floods")
    for name, own in ({} if events is None else by_class(events)).items():
        style = {"color": COLOURS[name], "label": label(name), "zorder": 3}
        panels["record"].scatter(own["date"], own["observed_peak"], 14, **style)
    usual = flows.groupby(pd.DatetimeIndex(flows.index).month).mean()
    _draw_flows(panels["season"], usual.index, usual, unit)
    panels["season"].set_xticks(range(1, 13), charts.MONTH_INITIALS)
    panels["season"].set(title="Mean flow", ylim=(0, None))
    handles = panels["record"].get_legend_handles_labels()
    figure.legend(*handles, loc="outside lower center", ncols=6)


def _draw_skill(sites: pd.DataFrame, min_nse: float, figure: Any) -> None:
    where, spread = figure.subplots(1, 2, width_ratios=[2, 1])
    maps.draw(where, maps.as_points(sites), Ramp(0, 1, column="nse"), legend_title="NSE")
    spread.ecdf(sites["nse"].clip(lower=0), color=BLUE, label="LSTM")
    spread.ecdf(sites["baseline_nse"].clip(lower=0), color=GREY, label="Weekly mean")
    spread.axvline(min_nse, color=INK, linestyle=":", linewidth=1)
    spread.set(xlabel="NSE", ylabel="Share of catchments", xlim=(-0.02, 1))
    figure.legend(loc="outside lower right", ncols=2)


def _draw_peaks(events: pd.DataFrame, figure: Any) -> None:
    titles = {"held_out_peak": "Networks that never saw it", "simulated_peak": "All networks"}
    observed, colours = events["observed_peak"], events["mechanism"].map(COLOURS)
    what = f"peak ({', '.join(events['unit'].unique())})"
    for axes, column in zip(figure.subplots(1, 2), titles, strict=True):
        # A network can simulate a peak below zero, which a logarithmic axis cannot show.
        simulated = events[column].clip(lower=observed.min() / 2)
        charts.against_observed(axes, observed, simulated, what, colour=colours)
        ends = np.array(axes.get_xlim())
        axes.plot(ends, np.outer(ends, [0.5, 1.5]), ":", color=INK, linewidth=0.8)
        axes.set(title=titles[column], ylabel=f"Simulated {what}")


def _draw_flood(flood: pd.Series, daily: pd.DataFrame, flows: pd.DataFrame, figure: Any) -> None:
    panels = figure.subplot_mosaic(
        [["flow", "sums"], ["weather", "sums"], ["heat", "sums"]], width_ratios=[4, 1]
    )
    days = -daily["days_before"].to_numpy()
    _draw_flows(panels["flow"], days, flows, flood["unit"])
    panels["flow"].legend(loc="upper left", ncols=2)
    panels["weather"].fill_between(days, daily["precipitation"], step="mid", color=BLUE, lw=0)
    panels["weather"].set_ylim(0)
    panels["weather"].set_ylabel("Precipitation\n(mm)", color=BLUE)
    temperature = panels["weather"].twinx()
    temperature.plot(days, daily["temperature"], color=RED, linewidth=0.8)
    temperature.set_ylabel("°C", color=RED)
    forcings = [name.removeprefix(PREFIX) for name in daily.columns if name.startswith(PREFIX)]
    scores = daily[[PREFIX + name for name in forcings]].to_numpy().T
    # The last days would otherwise take the whole colour scale.
    limit, edges = np.quantile(np.abs(scores), 0.99), (0.5 - len(days), 0.5)
    cells = {
        "aspect": "auto",
        "interpolation": "nearest",
        "extent": (*edges, len(scores) - 0.5, -0.5),
    }
    heat = panels["heat"].imshow(scores, "RdBu_r", vmin=-limit, vmax=limit, **cells)
    headings = [name.replace("_", " ").capitalize() for name in forcings]
    panels["heat"].set_yticks(range(len(forcings)), headings)
    panels["heat"].set_xlabel("Days from the peak")
    figure.colorbar(heat, cax=panels["heat"].inset_axes((1.01, 0, 0.012, 1)), extend="both")
    for name in ("flow", "weather", "heat"):
        panels[name].axvline(0.5 - flood["recent_days"], color=GREY, linestyle="--", linewidth=0.8)
        panels[name].set_xlim(edges[0], 4)
        panels[name].tick_params(labelbottom=name == "heat")
    features = features_of(flood.to_frame().T)
    sums = flood[[PREFIX + feature.name for feature in features]].to_numpy(float)
    names = [feature.label.replace(" ", "\n", 1) for feature in features]
    panels["sums"].barh(names, sums, color=np.where(sums > 0, RED, BLUE))
    panels["sums"].invert_yaxis()
    panels["sums"].set_xlabel(f"Contribution ({flood['unit']})")
