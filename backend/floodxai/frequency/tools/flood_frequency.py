from dataclasses import replace
from pathlib import Path

import pandas as pd

from floodxai.frequency import gauged, inputs, layers
from floodxai.frequency.causes import find_causes
from floodxai.frequency.distributions import Name
from floodxai.frequency.reports import causes as causes_report
from floodxai.frequency.reports import gauged as report
from floodxai.frequency.reports.curves import design_style
from floodxai.frequency.tools import _options
from floodxai.io.outputs import Legend, TableOutput
from floodxai.runtime import feedback
from floodxai.runtime import parameters as declare
from floodxai.runtime.inputs import Input
from floodxai.runtime.result import Result
from floodxai.runtime.tool import tool
from floodxai.series.options import column_names
from floodxai.series.sites import read_sites


class Parameters(_options.Periods, _options.Gauged, declare.Reported):
    sites: Input | None = declare.table(
        "Sites", "They place the curves on the map, and their areas turn runoff into m³/s.", None
    )
    events: Input | None = declare.table(
        "Floods with mechanisms",
        "The annual floods of flood-mechanisms, to find the cause of a rare flood.",
        None,
    )
    distribution: Name = _options.distribution()
    only: list[str] = declare.option(
        "Only these sites", "Their ids. By default, every site.", [], advanced=False
    )
    seed: int = declare.seed()
    output: Path = declare.table_output(
        "Frequency curves", "A row per site and return period, with its 90% interval."
    )
    summary_output: Path | None = declare.table_output(
        "Summary by site",
        "A row per site: its floods side by side, its checks, and any cause.",
        None,
    )
    floods_output: Path | None = declare.table_output(
        "Annual floods",
        "Each with its return period. By default it is written beside the main output, ending in "
        "_floods.csv.",
        None,
        advanced=True,
    )
    fits_output: Path | None = declare.table_output(
        "Fits", "The parameters and the fit of each distribution at each site.", None, advanced=True
    )
    mechanisms_output: Path | None = declare.table_output(
        "Curves by mechanism",
        "Those of each mechanism and of their mixture. It needs the events.",
        None,
        advanced=True,
    )


@tool(
    "Flood frequency at gauges",
    group=_options.GROUP,
    needed_unless=_options.ONE_RECORD,
    tags=["return period", "100-year flood", "design flood", "GEV", "L-moments", "log-Pearson"],
    results={
        "curves": "Sites with a curve",
        "design_discharge": "Design flood; of several sites, the largest",
    },
)
def flood_frequency(p: Parameters) -> Result:
    """Estimates the flood of each return period at a gauge, with a 90% interval.

    It fits four distributions to the annual maxima, checks each record for trend, and gives every
    flood its own return period. With the floods of flood-mechanisms it also says which mechanism
    makes the 100-year flood, and whether that differs from ordinary years.

    Source:
        L-moments and fiducial intervals. Mechanisms follow Jiang et al. 2022,
        doi:10.5194/hess-26-6339-2022.

    Example:
        >>> import floodxai
        >>> result = floodxai.flood_frequency(series="sample/mechanisms/series.csv")
        >>> list(result.table.columns[:5])
        ['site', 'return_period', 'discharge', 'low', 'high']
        >>> result.table["return_period"].unique().tolist()
        [2.0, 5.0, 10.0, 25.0, 50.0, 100.0, 200.0]
    """
    with feedback.step("Finding the annual floods", 0, 0.4):
        places = read_sites(p.sites, column_names(p)) if p.sites else None
        annual = inputs.read_floods(_options.records(p, p.only), places)
        events = inputs.read_events(p.events, annual.sites.index) if p.events else None
    periods, design_period = _options.periods(p)
    with feedback.step("Fitting the curves", 0.4, 0.9):
        found = gauged.study(
            annual, gauged.Settings(p.distribution, periods, design_period, p.seed)
        )
    causes = None if events is None else find_causes(found, events)
    sites, curves = found.sites.assign(distribution=p.distribution), found.curves
    if causes:
        sites = sites.join(causes.sites)
        curves = curves.join(causes.leading(), on=["site", "return_period"])
        found = replace(found, floods=found.floods.assign(mechanism=causes.mechanisms))
    elif p.mechanisms_output:
        feedback.warn("No curves by mechanism were written: they need floods with mechanisms.")
    sites = layers.placed(sites, places)
    fitted = sites[sites["left_out"].isna()]
    finding, methods = report.finding(found, fitted), report.methods(found, fitted)
    sections, style = list(report.sections(found, fitted)), design_style(fitted)
    legend = Legend([], "value", "flood of each return period", {"annual_floods": "floods_output"})
    tables = {
        "output": TableOutput(
            layers.curve_layer(curves, fitted, ["distribution", "years", "peak_kind"]),
            style,
            legend,
        ),
        "summary_output": TableOutput(
            layers.summary_layer(curves, sites), causes_report.style(sites) if causes else style
        ),
        "floods_output": TableOutput(found.floods, beside="_floods.csv"),
        "fits_output": TableOutput(found.fits),
    }
    if causes:
        finding += " " + causes_report.finding(fitted, design_period)
        methods += causes_report.METHODS
        sections.insert(1, causes_report.section(causes, found, fitted))
        tables["mechanisms_output"] = TableOutput(causes.curves)
    return Result(
        finding,
        _values(sites),
        sections,
        tables=tables,
        methods=methods,
        skill=report.skill(found, fitted),
    )


def _values(sites: pd.DataFrame) -> dict[str, object]:
    return {
        "curves": int(sites["left_out"].isna().sum()),
        "design_period": sites["design_period"].max(),
        "design_discharge": sites["design_discharge"].max(),
        "left_out": sites["left_out"].dropna().to_dict(),
    }
