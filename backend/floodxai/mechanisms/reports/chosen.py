"""What explain-flood tells its user."""

from collections.abc import Sequence

import pandas as pd

from floodxai.mechanisms.chosen import ChosenFlood
from floodxai.mechanisms.model import MechanismModel
from floodxai.mechanisms.regimes import UNFAMILIAR, label
from floodxai.mechanisms.reports.hydrographs import HOW_TO_READ, flood_figure
from floodxai.mechanisms.reports.mechanisms import by_class
from floodxai.report.words import frame_table
from floodxai.runtime.result import Section
from floodxai.runtime.words import listed, short_number, some_of

_MOST_FIGURES = 20


def finding(events: pd.DataFrame) -> str:
    if len(events) == 1:
        flood = events.iloc[0]
        name = flood["mechanism"]
        cause = "no known mechanism" if name == UNFAMILIAR else label(name).lower()
        peak = f", and simulate {short_number(flood['simulated_peak'])} {flood['unit']}"
        text = (
            f"The networks attribute the flow at {flood['site']} on {flood['date']:%Y-%m-%d} to "
            f"{cause}{'' if flood['beyond_training'] else peak}."
        )
    else:
        counts = [f"{label(name).lower()} at {len(own)}" for name, own in by_class(events).items()]
        text = f"Of {len(events):,} sites, the mechanism is {listed(counts)}."
    return " ".join([text, *cautions(events)])


def cautions(events: pd.DataFrame) -> list[str]:
    texts = {
        "beyond_training": "The weather or the flow is beyond the record at {}. The networks "
        "level off there, so their peak is unknown and their mechanism is doubtful.",
        "still_rising": "The weather ends while the flow is at its highest at {}, so the peak may "
        "come later.",
        "below_floods": "The flow is below every flood of the record at {}.",
    }
    sites = {flag: events["site"][events[flag]] for flag in texts}
    return [text.format(some_of(sites[flag])) for flag, text in texts.items() if len(sites[flag])]


def sections(
    events: pd.DataFrame, chosen: Sequence[ChosenFlood], model: MechanismModel
) -> list[Section]:
    gauges = [model.details.gauges[site] for site in events["site"]]
    beyond = events["beyond_training"]
    shown = events.assign(
        date=events["date"].dt.strftime("%Y-%m-%d"),
        mechanism=events["mechanism"].map(label),
        agreement=100 * events["agreement"],
        simulated_peak=events["simulated_peak"].map(short_number).mask(beyond, "unknown"),
        bias=100 * pd.Series([gauge.peak_bias for gauge in gauges], events.index, float),
    )
    headings = {
        "site": "Site",
        "date": "Date",
        "mechanism": "Mechanism",
        "agreement": "Networks that agree (%)",
        "observed_peak": "Observed",
        "simulated_peak": "Simulated",
        "unit": "Unit",
        "nse": "NSE",
        "bias": "Peak bias (%)",
    }
    caption = "NSE and peak bias are those of held-out days when the networks were trained."
    size = events["simulated_peak"] / [gauge.largest_flood for gauge in gauges]
    figures = [
        flood_figure(events.iloc[n], chosen[n].daily, chosen[n].hydrograph)
        for n in size.nlargest(_MOST_FIGURES).index
    ]
    return [
        Section("Floods", [frame_table(caption, shown, headings)]),
        Section("What each day added", [HOW_TO_READ, *figures]),
    ]
