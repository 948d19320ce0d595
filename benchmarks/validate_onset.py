"""Onset models on held-out years of real rivers."""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import floodxai
from benchmarks.support import qgis, shared
from floodxai.onset import scoring

Rows = list[dict[str, Any]]
# The models were designed on the Tunguska, and on these rivers' years up to the one given. The
# hazard's weather was then revised on all the MOPEX years.
LAST_MOPEX_DESIGN_YEAR, LAST_LENA_DESIGN_YEAR = 1984, 2008
_RESAMPLES = 2000


def snowy_series(folder: Path) -> Path:
    sites = pd.read_csv(shared("mopex/sites.csv"), dtype={"site": str})
    snowy = sites["site"][sites["snow_frac"] >= 0.35].tolist()
    series = pd.read_parquet(shared("mopex/daily.parquet"), filters=[("site", "in", snowy)])
    series.to_parquet(folder / "snowy.parquet")
    return folder / "snowy.parquet"


def _train(folder: Path, series: Path, mode: str, **options: Any) -> Any:
    return floodxai.train_onset_model(
        series=series,
        mode=mode,
        model_output=folder / "model.fxai",
        no_report=True,
        jobs=1,
        **options,
    )


def _row(label: str, cases: pd.DataFrame) -> dict[str, Any]:
    """The ratio's 95% range comes from resampling whole years, since gauges share their weather."""
    found = scoring.scores(cases)
    errors = cases[["predicted", "climatology"]].sub(cases["observed"], axis=0).abs()
    yearly = errors.groupby(cases["year"]).sum().to_numpy()
    own, naive = np.random.default_rng(0).choice(yearly, (_RESAMPLES, len(yearly))).sum(axis=1).T
    low, high = np.quantile(own / naive.clip(1), [0.025, 0.975])
    return {
        "scored": label,
        "cases": len(cases),
        "MAE": found["mae"],
        "climatology": found["climatology_mae"],
        "ratio": found["ratio"],
        "its range": f"{low:.2f} to {high:.2f}",
        "coverage": found.get("coverage", ""),
        "Brier skill": found.get("brier_skill", ""),
    }


def _reliability(label: str, classes: list[dict[str, float]]) -> Rows:
    return [
        {"scored": f"{label} {own['chance']:.2f}", "cases": own["cases"], "came": own["came"]}
        for own in classes
    ]


def _detection(result: Any) -> Rows:
    shares = ("starts_confirmed", "starts_seen", "false_starts")
    return [{"scored": name.replace("_", " "), "came": getattr(result, name)} for name in shares]


def _rows(result: Any, last_design_year: int = 0) -> Rows:
    cases = result.tables["held_out"]
    rows = [_row(result.mode, cases)]
    if (cases["year"] <= last_design_year).any():
        rows.append(_row(f"{result.mode}, later years", cases[cases["year"] > last_design_year]))
    rows += [
        {"scored": other["learner"], "MAE": other["mae"], "ratio": other["ratio"]}
        for other in result.learners[1:]
    ]
    if result.mode != "forecast":
        return rows
    rows += [_row(f"issued on day {day}", group) for day, group in cases.groupby("issue_day")]
    rows += _reliability("7-day chance", result.reliability) + _detection(result)
    if result.with_weather:
        label, shown = "simulated weather forecast", ("cases", "ratio", "coverage")
        days = [(f"{label}, day {day['issue_day']}", day) for day in result.issue_days_with_weather]
        rows += [
            {"scored": name, **{key: own[key] for key in shown}, "Brier skill": own["brier_skill"]}
            for name, own in [(label, result.with_weather), *days]
        ]
        rows += _reliability(f"{label}, 7-day chance", result.reliability_with_weather)
    return rows


def _issued(
    model: Any, series: pd.DataFrame, years: range, days: list[int], days_late: int = 0
) -> pd.DataFrame:
    """Forecasts as a user makes them, of the onsets still to come, beside the years before."""
    dates = pd.to_datetime(series["date"])
    onsets = floodxai.onset_table(series=series).table.dropna(subset="onset_day")
    onsets = onsets.astype({"onset_day": float}).set_index("site")
    parts = []
    for year in sorted(set(years) & set(onsets["year"])):
        for day in days:
            issued = pd.Timestamp(year, 1, 1) + pd.Timedelta(days=day - 1)
            arrived = series[dates <= issued - pd.Timedelta(days=days_late)]
            table = model.predict(arrived, issued).set_index("site")
            later = onsets["onset_day"][(onsets["year"] < years[0]) & (onsets["onset_day"] > day)]
            usual = {
                "climatology": later.groupby("site").median().round(),
                "climatology_chance": (later <= day + 7).groupby("site").mean(),
            }
            told = {
                "predicted": table["onset_day"],
                "low": table["onset_low"],
                "high": table["onset_high"],
                "chance_7d": table["chance_7d"].mask(table["started"], 1),
                "observed": onsets["onset_day"][onsets["year"] == year],
            }
            part = pd.DataFrame(told | usual).astype(float).query(f"observed > {day}")
            part = part.fillna({"climatology": day + 1, "climatology_chance": 1})
            # An onset that was given no date counts as forecast for today.
            part = part.fillna({"predicted": day})
            parts.append(part.assign(year=year, issue_day=day, begun=table["started"].sum()))
    return pd.concat(parts, ignore_index=True)


def lena_later_years(folder: Path) -> Rows:
    """Trained on the design years, and issued on days 118, 125 and 132 of the years after."""
    series = pd.read_parquet(shared("lena/daily.parquet"))
    early = series[pd.to_datetime(series["date"]).dt.year <= LAST_LENA_DESIGN_YEAR]
    rows = []
    for learner in ("auto", "catboost"):
        model = floodxai.train_onset_model(
            series=early, learner=learner, compare=False, jobs=1
        ).model
        cases = _issued(model, series, range(LAST_LENA_DESIGN_YEAR + 1, 2020), [118, 125, 132])
        if learner == "catboost":
            cases = cases.drop(columns="chance_7d")
        rows.append(_row(model.card.learner, cases))
        rows.append(_row(f"{model.card.learner}, three started", cases[cases["begun"] >= 3]))
    return rows


def lena_late_readings(folder: Path) -> Rows:
    """The same forecasts, when every gauge's readings arrive some days late."""
    series = pd.read_parquet(shared("lena/daily.parquet"))
    early = series[pd.to_datetime(series["date"]).dt.year <= LAST_LENA_DESIGN_YEAR]
    model = floodxai.train_onset_model(series=early, compare=False, jobs=1).model
    years = range(LAST_LENA_DESIGN_YEAR + 1, 2020)
    return [
        _row(f"days late: {late}", _issued(model, series, years, [118, 125, 132], late))
        for late in (1, 3, 6)
    ]


def lena_each_year(folder: Path) -> Rows:
    """Each year is held out in turn, and forecast on every day from 110 to 145."""
    options = {"folds": 100, "score_every": 1, "compare": False}
    result = _train(folder, shared("lena/daily.parquet"), "forecast", **options)
    cases = result.tables["held_out"].query("110 <= issue_day <= 145")
    return [
        _row("days 110 to 145", cases),
        _row("the same, later years", cases[cases["year"] > LAST_LENA_DESIGN_YEAR]),
        *(_row(f"day {day}", cases[cases["issue_day"] == day]) for day in range(110, 146, 5)),
        *_reliability("7-day chance", scoring.reliability(cases).to_dict("records")),
        *_detection(result),
    ]


def snowy_mopex(folder: Path) -> Rows:
    series, sites = snowy_series(folder), shared("mopex/sites.csv")
    modes = ("paper", "hindcast", "forecast")
    results = (_train(folder, series, mode, sites=sites, score_every=5) for mode in modes)
    return [row for result in results for row in _rows(result, LAST_MOPEX_DESIGN_YEAR)]


def unseen_gauges(folder: Path) -> Rows:
    """Half the snowy gauges up to 1990 train; the other half is forecast for the years after."""
    series = pd.read_parquet(snowy_series(folder))
    is_known = series["site"].isin(series["site"].unique()[::2])
    early = series[is_known & (pd.to_datetime(series["date"]).dt.year <= 1990)]
    model = floodxai.train_onset_model(series=early, compare=False, jobs=1).model
    cases = _issued(model, series[~is_known], range(1991, 2003), [90, 105, 120])
    return [_row("days 90, 105 and 120 of 1991 to 2002", cases)]


def other_rivers(folder: Path) -> Rows:
    """Rivers that played no part in the design: the Alps, the Andes, and one Canadian gauge."""
    series, sites = (shared(f"world_catchments/{name}") for name in ("daily.parquet", "sites.csv"))
    table = floodxai.onset_table(series=series, sites=sites).table
    south = table[table["hemisphere"] == "south"].groupby("site")["onset_day"].count()
    world = _train(folder, series, "forecast", sites=sites, compare=False).tables["held_out"]
    flows = floodxai.import_series(files=[shared("hydat/04JD005_Daily_Flow_ts.csv")]).table
    alone = floodxai.train_onset_model(series=flows, compare=False, jobs=1).tables["held_out"]
    return [
        _row("the Alps", world[world["site"] != "Tupungato"]),
        _row("Tupungato", world[world["site"] == "Tupungato"]),
        _row("04JD005 alone, without weather", alone),
        {"scored": "onsets of rain-fed southern rivers", "cases": south.drop("Tupungato").sum()},
    ]


def tunguska(folder: Path) -> Rows:
    """From the native files to a styled map through qgis_process; then the three modes."""
    data, profile = shared("gmvo_tunguska"), qgis(folder)
    series, sites, errors = (folder / name for name in ("series.gpkg", "sites.gpkg", "errors.gpkg"))
    files = [
        *sorted((data / "form14").iterdir()),
        data / "stations.csv",
        data / "gismeteo_weather.csv.gz",
    ]
    profile.run("import_series", FILES=files, OUTPUT=series, SITES_OUTPUT=sites)
    profile.run(
        "train_onset_model",
        SERIES=series,
        SITES=sites,
        MODEL_OUTPUT=folder / "m.fxai",
        ERRORS_OUTPUT=errors,
        COMPARE=False,
        JOBS=1,
    )
    with closing(sqlite3.connect(errors)) as database:
        (mapped,) = database.execute("SELECT count(geom) FROM errors, layer_styles").fetchone()
    with closing(sqlite3.connect(series)) as database:
        levels = pd.read_sql(
            "SELECT site AS uid, substr(date, 1, 10) AS date, level FROM series", database
        )
    both = (
        pd.read_csv(data / "third_party_parsed_levels.csv.gz", dtype={"uid": str})
        .merge(levels)
        .dropna()
    )
    rows: Rows = [
        {"scored": "gauges on the styled map", "cases": mapped},
        {"scored": "levels compared", "cases": len(both)},
        {"scored": "levels equal", "cases": (both["level"] == both["water_level"]).sum()},
    ]
    modes = ("paper", "hindcast", "forecast")
    options = {"sites": sites, "compare": False, "folds": 10, "score_every": 5}
    return rows + [row for m in modes for row in _rows(_train(folder, series, m, **options))]


CASES = [
    lena_later_years,
    lena_late_readings,
    lena_each_year,
    snowy_mopex,
    unseen_gauges,
    tunguska,
    other_rivers,
]
