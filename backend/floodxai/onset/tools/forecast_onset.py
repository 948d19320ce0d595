from datetime import date
from pathlib import Path

from floodxai.explain import options as explaining
from floodxai.explain import packages
from floodxai.io.outputs import Legend, TableOutput
from floodxai.onset import reports
from floodxai.onset.model import OnsetModel, describe
from floodxai.onset.tools._options import OnsetInput
from floodxai.runtime import parameters as declare
from floodxai.runtime.inputs import Input
from floodxai.runtime.result import Result
from floodxai.runtime.tool import tool
from floodxai.series.options import column_names


class _Model(declare.Parameters):
    trained_model: Input = declare.trained_model("train-onset-model, in forecast mode")


class Parameters(declare.Reported, OnsetInput, _Model):
    issue_date: date = declare.option("Issue date", "No observation after this day is used.")
    weather_forecast: Input | None = declare.table(
        "Weather forecast",
        "Site, date, temperature and precipitation for up to 14 days after the issue date. "
        "Without a site column it holds for every gauge.",
        None,
    )
    explain_with: packages.Package = explaining.explain_with()
    output: Path = declare.table_output(
        "Onset forecast", "A row per gauge; a map if sites are given."
    )


@tool(
    "Forecast the spring onset",
    group="Spring onset",
    tags=["snowmelt", "freshet", "timing", "interval"],
    results={"gauges": "Number of gauges", "started": "Gauges that have started to rise"},
)
def forecast_onset(p: Parameters) -> Result:
    """Gives each gauge's onset date with a 90% interval and its reasons, or that it has started.

    The series should reach back to 1 September, for the snowpack. A gauge that the model was not
    trained on also needs at least four earlier springs.

    Source:
        "Assessing the onset of spring water-level rise in snowmelt-dominated rivers of
        northeastern Russia using machine learning".

    Example:
        >>> import floodxai
        >>> series = "sample/onset/series.csv"
        >>> model = floodxai.train_onset_model(series=series, compare=False, folds=2).model
        >>> today = {"series": series, "issue_date": "2024-04-15"}
        >>> floodxai.forecast_onset(trained_model=model, **today).gauges
        8
    """
    model, package = OnsetModel.load(p.trained_model), p.explain_with
    table = model.table(
        p.series,
        p.issue_date,
        p.weather_forecast,
        p.sites,
        package=package,
        columns=column_names(p),
    )
    explains = packages.credited("Onset (day of year)", package)
    legend = Legend(describe(table.columns), "value", explains)
    return Result(
        reports.forecast_finding(table, p.issue_date, with_weather=p.weather_forecast is not None),
        {"mode": "forecast", "gauges": len(table), "started": table["started"].sum()},
        reports.forecast_sections(table, p.issue_date, model) + packages.sections(package),
        attributions=True,
        tables={"output": TableOutput(table, reports.OUTLOOK, legend)},
    )
