"""Onset models on held-out years of real rivers."""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

import pandas as pd

import floodxai
from benchmarks.support import qgis, shared

Rows = list[dict[str, Any]]
# The predictors and settings were chosen on the snowy sites' years up to this one.
LAST_DESIGN_YEAR = 1984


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
        held_out_output=folder / "held_out.parquet",
        no_report=True,
        jobs=1,
        **options,
    )


def _row(label: str, cases: pd.DataFrame) -> dict[str, Any]:
    mae, naive = ((cases[c] - cases["observed"]).abs().mean() for c in ("predicted", "climatology"))
    row = {
        "scored": label,
        "cases": len(cases),
        "MAE": mae,
        "climatology": naive,
        "ratio": mae / naive,
    }
    if "low" in cases:
        row["coverage"] = cases["observed"].between(cases["low"], cases["high"]).mean()
    return row


def _rows(result: Any) -> Rows:
    cases = pd.read_parquet(result.held_out_output)
    rows = [_row(result.mode, cases)]
    if (cases["year"] <= LAST_DESIGN_YEAR).any():
        rows.append(_row(f"{result.mode}, later years", cases[cases["year"] > LAST_DESIGN_YEAR]))
    rows += [
        {"scored": other["learner"], "MAE": other["mae"], "ratio": other["ratio"]}
        for other in result.learners[1:]
    ]
    if result.mode == "forecast":
        rows[0]["flag disagrees"] = result.flag_disagreement
        aided = {day["issue_day"]: day["ratio"] for day in result.issue_days_with_weather}
        rows += [
            _row(f"issued on day {day}", group)
            | {"ratio with simulated weather forecast": aided.get(day, "")}
            for day, group in cases.groupby("issue_day")
        ]
        rows.append(_row("issued on day 105 or later", cases[cases["issue_day"] >= 105]))
    return rows


def snowy_mopex(folder: Path) -> Rows:
    series, sites = snowy_series(folder), shared("mopex/sites.csv")
    modes = ("paper", "hindcast", "forecast")
    return [row for mode in modes for row in _rows(_train(folder, series, mode, sites=sites))]


def unseen_gauges(folder: Path) -> Rows:
    """Half the snowy gauges up to 1990 train; the other half is forecast for the years after."""
    series = pd.read_parquet(snowy_series(folder))
    is_known = series["site"].isin(series["site"].unique()[::2])
    early = pd.to_datetime(series["date"]).dt.year <= 1990
    series[is_known & early].to_parquet(folder / "known.parquet")
    series[~is_known].to_parquet(folder / "new.parquet")
    model = _train(folder, folder / "known.parquet", "forecast", compare=False).model_output
    plain = {"series": folder / "new.parquet", "output": folder / "out.parquet", "no_report": True}
    onsets = pd.read_parquet(floodxai.onset_table(**plain).output).dropna(subset="onset_day")
    parts = []
    for year in range(1991, 2003):
        for day in (90, 105, 120):
            issued = pd.Timestamp(year, 1, 1) + pd.Timedelta(days=day - 1)
            floodxai.forecast_onset(trained_model=model, issue_date=issued.date(), **plain)
            table = pd.read_parquet(plain["output"]).set_index("site")
            earlier = onsets[(onsets["year"] < year) & (onsets["onset_day"] > day)]
            part = {
                "observed": onsets[onsets["year"] == year].set_index("site")["onset_day"],
                "climatology": earlier.groupby("site")["onset_day"]
                .median()
                .reindex(table.index)
                .fillna(day + 1),
                "predicted": table["onset_day"].mask(table["started"]),
                "low": table["onset_low"],
                "high": table["onset_high"],
            }
            parts.append(pd.DataFrame(part).dropna().astype(float))
    return [_row("days 90, 105 and 120 of 1991 to 2002", pd.concat(parts))]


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
    return rows + [
        r for m in modes for r in _rows(_train(folder, series, m, sites=sites, compare=False))
    ]


CASES = [snowy_mopex, unseen_gauges, tunguska]
