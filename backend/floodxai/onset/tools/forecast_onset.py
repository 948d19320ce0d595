from datetime import date
from pathlib import Path

from floodxai.explain import options as explaining
from floodxai.explain import packages
from floodxai.io.outputs import Legend, TableOutput
from floodxai.onset.model import OnsetModel, explained
from floodxai.onset.reports import bulletin
from floodxai.onset.reports import forecast as reports
from floodxai.onset.tools._options import OnsetInput
from floodxai.runtime import feedback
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
        "Without a site column it holds for every gauge. A column called member makes it an "
        "ensemble. Open-Meteo's CSV files are read as downloaded.",
        None,
    )
    explain_with: packages.Package = explaining.explain_with()
    output: Path = declare.table_output(
        "Onset forecast", "A row per gauge; a map if sites are given."
    )
    bulletin_output: Path | None = declare.file_output(
        "Bulletin", "The forecast on one page, to print or send.", None, extension=".pdf"
    )


@tool(
    "Forecast the spring onset",
    group="Spring onset",
    tags=["snowmelt", "freshet", "timing", "interval", "bulletin"],
    results={"gauges": "Number of gauges", "started": "Gauges that have started to rise"},
)
def forecast_onset(p: Parameters) -> Result:
    """Gives each gauge's onset date, the chance of it within 3, 7 and 14 days, and the reasons.

    Give all the gauges together, since those that rise first tell of the rest. The series should
    reach back to the autumn, for the snowpack. A gauge that the model was not trained on also needs
    at least four earlier springs.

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
        hemisphere=p.hemisphere,
    )
    if p.bulletin_output:
        warnings = [note[0] for note in feedback.notes() if len(note) == 1]
        bulletin.write(p.bulletin_output, table, p.issue_date, model, warnings)
    explains = packages.credited("Onset (day of year)", package)
    legend = Legend(explained(table), "value", explains)
    return Result(
        reports.finding(table, p.issue_date, with_weather=p.weather_forecast is not None),
        {"mode": "forecast", "gauges": len(table), "started": table["started"].sum()},
        reports.sections(table, p.issue_date, model) + packages.sections(package),
        attributions=True,
        tables={"output": TableOutput(table, reports.OUTLOOK, legend)},
        methods=reports.methods(model, p.issue_date, package),
    )
