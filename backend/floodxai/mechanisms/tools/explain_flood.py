import datetime
from pathlib import Path

import numpy as np
import pandas as pd

from floodxai.io.outputs import TableOutput
from floodxai.mechanisms import drivers
from floodxai.mechanisms.catchment import FLOWS
from floodxai.mechanisms.chosen import explain_floods, with_forecast
from floodxai.mechanisms.model import MechanismModel, classify
from floodxai.mechanisms.reports import chosen as report
from floodxai.mechanisms.reports import methods
from floodxai.mechanisms.tools import _options
from floodxai.runtime import feedback
from floodxai.runtime import parameters as declare
from floodxai.runtime.errors import InputError
from floodxai.runtime.inputs import Input
from floodxai.runtime.result import Result
from floodxai.runtime.tool import tool
from floodxai.series.options import SeriesInput, column_names
from floodxai.series.table import read_series


class Parameters(SeriesInput, declare.Reported):
    trained_model: Input = declare.file(
        "Networks", "The networks that flood-mechanisms saved.", extensions=[".fxai"]
    )
    date: datetime.date = declare.option("Date", "The day of the peak.")
    search_days: int = declare.option(
        "Search around the date",
        "Take each site's highest flow within so many days of the date.",
        0,
        unit="days",
        minimum=0,
        maximum=183,
        advanced=False,
    )
    weather_forecast: Input | None = declare.table(
        "Weather forecast", "Like the series, for the days whose weather they lack.", None
    )
    output: Path = declare.table_output(
        "Explained floods", "A row per site: the flood's mechanism, peak and contributions."
    )
    daily_output: Path | None = _options.daily_output()


@tool(
    "Explain one flood",
    group=_options.GROUP,
    tags=["LSTM", "integrated gradients", "forecast", "event"],
    results={"floods": "Floods explained", "beyond_training": "Floods beyond the training data"},
)
def explain_flood(p: Parameters) -> Result:
    """Explains last week's flood, or one in a weather forecast, with saved networks.

    It needs at least 180 days of weather up to the date, and no discharge. Nothing is trained, and
    the flood is classified as those of the study were.

    Source:
        Jiang et al. 2022, doi:10.5194/hess-26-6339-2022.

    Example:
        >>> import floodxai
        >>> series = "sample/mechanisms/series.csv"
        >>> run = floodxai.flood_mechanisms(
        ...     series=series, sites="sample/mechanisms/sites.csv", folds=2, training_steps=20
        ... )
        >>> spring = floodxai.explain_flood(
        ...     trained_model=run.model, series=series, date="2020-05-01", search_days=45
        ... )
        >>> spring.table.set_index("site").loc["simulated_alpine", "mechanism"]
        'snowmelt'
    """
    model = MechanismModel.load(p.trained_model)
    if not model.weights:
        raise InputError(
            "The model holds centroids but no networks. Give the networks_output of "
            "flood-mechanisms."
        )
    series = _read(p, p.series, model)
    if p.weather_forecast:
        series = with_forecast(series, _read(p, p.weather_forecast, model), model)
    chosen = explain_floods(model, series, pd.Timestamp(p.date), p.search_days)
    events = pd.concat([flood.event for flood in chosen], ignore_index=True)
    classified = classify(events, count=0, seed=0, saved=model)
    events = classified.events
    events["missed"] = events["missed"].astype("boolean").mask(np.isnan(events["observed_peak"]))
    for caution in report.cautions(events):
        feedback.warn(caution)
    daily = pd.concat([flood.daily for flood in chosen], ignore_index=True)
    values = {
        "floods": len(events),
        "beyond_training": events["beyond_training"].sum(),
        "mechanisms": events.set_index("site")["mechanism"].to_dict(),
    }
    return Result(
        report.finding(events),
        values,
        report.sections(events, chosen, model),
        attributions=True,
        tables={
            "output": _options.chosen_floods_table(events),
            "daily_output": TableOutput(daily, beside="_daily.gpkg"),
        },
        methods=f"{methods.saved_networks(model)} {methods.classes(classified)}",
    )


def _read(p: Parameters, source: Input, model: MechanismModel) -> pd.DataFrame:
    names = column_names(p)
    if source is p.weather_forecast:
        names = {key: name for key, name in names.items() if key not in FLOWS}
    series = read_series(source, ["precipitation", "temperature"], FLOWS, names)
    return drivers.with_drivers(series, source, model.details.drivers, names)
