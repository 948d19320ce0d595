"""The result and report of flood-events."""

from typing import Any

import pandas as pd

from floodxai.peaks.columns import AREA, RAIN_STEP
from floodxai.peaks.event_table import Resolution
from floodxai.peaks.events import Rules
from floodxai.peaks.figures import plain_log_axes
from floodxai.report.theme import BLUE
from floodxai.runtime.result import Figure, Result, Section, Table


def result(events: pd.DataFrame, rules: Rules) -> Result:
    floods = int(events["peak"].count()) if "peak" in events else 0
    storms, sites = len(events) - floods, events["site"].nunique()
    kind = "design storm" if rules.designs else "storm"
    counts = [_count(n, word) for n, word in ((floods, "flood"), (storms, kind)) if n]
    finding = f"Built {' and '.join(counts)} at {_count(sites, 'site')}."
    if floods and max(Resolution.of(events).discharge_steps_h) >= 24:
        finding += " Daily data give daily-mean peaks."
    if storms:
        finding += " A peak predicted for a storm holds given that a flood occurs."
    parts: list[str | Figure | Table] = [_windows(events, rules)] if RAIN_STEP in events else []
    if floods and "rain_mm" in events:
        caption = "Each flood's peak against its storm, and the lag of the peaks behind the rain."
        parts.append(Figure(caption, lambda figure: _overview(figure, events), (8, 3.4)))
    parts.append(Table("The rows of each site.", _by_site(events)))
    values = {"events": len(events), "sites": sites, "floods": floods}
    return Result(finding, values, [Section("Events", parts)])


def _count(number: int, word: str) -> str:
    return f"{number:,} {word}{'s' * (number != 1)}"


def _windows(events: pd.DataFrame, rules: Rules) -> str:
    step = f"Rain is in steps of {events[RAIN_STEP].max():g} h."
    if rules.observed_windows:
        return (
            f"{step} As in the paper, each flood's window is 1.5 observed lags long and ends at "
            "the observed peak. An ungauged basin has neither, so these rows flatter a model."
        )
    return (
        f"{step} Each storm's window is 1.5 lags long, with the lag estimated from the basin's "
        "size, and is placed where it holds most rain. Discharge shapes no predictor."
    )


def _overview(figure: Any, events: pd.DataFrame) -> None:
    floods = events[events["peak"].notna() & (events["rain_mm"] > 0)]
    rain, lag = figure.subplots(1, 2)
    rain.scatter(floods["rain_mm"], floods["peak"] / floods[AREA], s=8, alpha=0.4, linewidths=0)
    rain.set(xlabel="Storm rain (mm)", ylabel="Peak per area (m³/s per km²)")
    plain_log_axes(rain)
    lag.hist(floods["lag_h"].clip(upper=floods["lag_h"].quantile(0.99)), 25, color=BLUE)
    lag.set(xlabel="Observed lag (h)", ylabel="Floods")


def _by_site(events: pd.DataFrame) -> list[dict[str, Any]]:
    summaries = {
        "Area (km²)": (AREA, "first"),
        "Rows": (AREA, "size"),
        "Largest peak (m³/s)": ("peak", "max"),
        "Median lag (h)": ("lag_h", "median"),
        "Largest storm (mm)": ("rain_mm", "max"),
    }
    present = {heading: how for heading, how in summaries.items() if how[0] in events}
    by_site = pd.DataFrame(events).groupby("site").agg(**present)
    return by_site.rename_axis("Site").reset_index().to_dict("records")
