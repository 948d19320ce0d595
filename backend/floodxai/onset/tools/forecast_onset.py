from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd

from floodxai.explain import options as explaining
from floodxai.explain import packages
from floodxai.explain.attributions import save_legend
from floodxai.io.paths import split_layer
from floodxai.io.tables import write_table
from floodxai.onset.forecasting import forecast, outlook
from floodxai.onset.inputs import OnsetInput, on_map, read_gauges, read_years
from floodxai.onset.reports import forecast_report, styles
from floodxai.onset.stored import load_forecaster
from floodxai.runtime import feedback
from floodxai.runtime import parameters as declare
from floodxai.runtime.result import Result
from floodxai.runtime.tool import tool
from floodxai.series.table import read_series


class _Model(declare.Parameters):
    trained_model: Path = declare.trained_model("train-onset-model, in forecast mode")


class Parameters(declare.Reported, OnsetInput, _Model):
    issue_date: date = declare.option("Issue date", "No observation after this day is used.")
    weather_forecast: Path | None = declare.table(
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
    """
    model = load_forecaster(p.trained_model)
    record = read_years(p, until=p.issue_date)
    if p.issue_date.year <= max(model.details.years, default=0):
        feedback.warn(
            f"The model was trained on years up to {max(model.details.years)}, so this is no test "
            "of it. Its held-out skill is in the report."
        )
    weather = _read_weather(p.weather_forecast, record.site) if p.weather_forecast else None
    made = forecast(model, record, p.issue_date, weather, p.explain_with)
    table = made.table
    table.insert(table.columns.get_loc("days_ahead"), "outlook", outlook(table))
    write_table(on_map(table, read_gauges(p, record)), p.output, styles.OUTLOOK)
    save_legend(
        p.output, made.features, "value", packages.credited("Onset (day of year)", p.explain_with)
    )
    return Result(
        forecast_report.finding(table, p.issue_date, weather is not None),
        {"mode": "forecast", "gauges": len(table), "started": table["started"].sum()},
        forecast_report.sections(table, p.issue_date, model.details)
        + packages.sections(p.explain_with),
        attributions=True,
    )


def _read_weather(path: Path, sites: np.ndarray) -> pd.DataFrame:
    weather = read_series(path, optional=("temperature", "precipitation"))
    name = split_layer(path)[0].stem
    if (weather["site"] == name).all() and name not in sites:
        return pd.concat(weather.assign(site=site) for site in pd.unique(sites))
    return weather
