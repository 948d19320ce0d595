"""Peak discharge on real basins."""

from pathlib import Path
from typing import Any

import geopandas
import numpy as np
import pandas as pd

import floodxai
from benchmarks.support import qgis, shared
from floodxai.io.vectors import read_layer
from floodxai.learn import learners
from floodxai.peaks.evaluation import peak_scores

Rows = list[dict[str, Any]]

SEEDS = (0, 1, 2)
PAPER_REPEATS = 3
_SLOWER = {"n_estimators": 300, "learning_rate": 0.05, "subsample": 0.8, "colsample_bytree": 0.8}
_CAMELS_ATTRIBUTES = {
    "topo": ["area_gages2", "elev_mean", "slope_mean"],
    "soil": ["soil_depth_statsgo", "soil_conductivity", "clay_frac"],
    "vege": ["frac_forest"],
    "clim": ["aridity", "frac_snow"],
}


def mopex_events(folder: Path) -> Path:
    data, output = shared("mopex"), folder / "events.parquet"
    floodxai.flood_events(
        series=data / "daily.parquet", sites=data / "sites.csv", output=output, no_report=True
    )
    return output


def cance_inputs(folder: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    """The arguments of basin-descriptors and of flood-events."""
    data, parts = shared("cance_radar"), []
    for file in sorted((data / "qobs").iterdir()):
        start, discharge = next(pd.read_csv(file).items())
        dates = pd.date_range(start, periods=len(discharge), freq="h")
        site = file.name.partition(".")[0]
        parts.append(pd.DataFrame({"site": site, "date": dates, "discharge": discharge}))
    pd.concat(parts).to_parquet(folder / "discharge.parquet")
    basins = {
        "outlets": data / "gauge_attributes.csv",
        "site_column": "code",
        "area_column": "area",
        "d8": data / "France_flwdir.tif",
        "d8_coding": "north-clockwise",
        "output": folder / "basins.gpkg",
        "flow_distance_output": folder / "distance.tif",
    }
    events = {
        "series": folder / "discharge.parquet",
        "sites": basins["output"],
        "rain_grids": [data / "prcp_hourly_tif.tar.gz"],
        "rain_unit": "0.1mm",
        "flow_distance": basins["flow_distance_output"],
        "output": folder / "cance.gpkg",
    }
    return basins, events


def _train(table: Path, **options: Any) -> tuple[Any, pd.DataFrame]:
    """The result, and the events with their held-out predictions and folds."""
    held_out = table.with_name("held_out.parquet")
    result = floodxai.train_peak_model(
        table=table,
        model_output=table.with_name("model.fxai"),
        held_out_output=held_out,
        no_report=True,
        jobs=1,
        **options,
    )
    found = pd.read_parquet(held_out).filter(regex="^(site|date|fold|predicted_peak|peak_.*)$")
    return result, pd.read_parquet(table).merge(found, on=["site", "date"])


def _plain_xgboost(events: pd.DataFrame, predictors: list[str], log: bool, **settings: Any) -> Any:
    from xgboost import XGBRegressor

    x, peak, area = (events[name].to_numpy() for name in (predictors, "peak", "area_km2"))
    target, predicted = np.log(peak / area) if log else peak, np.empty(len(events))
    for fold in events["fold"].unique():
        test = (events["fold"] == fold).to_numpy()
        model = XGBRegressor(n_jobs=1, **settings).fit(x[~test], target[~test])
        predicted[test] = model.predict(x[test])
    return peak_scores(peak, area * np.exp(predicted) if log else predicted)


def _own_scores(result: Any, prefix: str = "") -> dict[str, float]:
    names = ("r2", "rmse", "mean_relative_error", "median_ape", "coverage")
    return {name: result[prefix + name] for name in names if prefix + name in result}


def _against_xgboost(table: Path) -> Rows:
    """Means over the seeds, each of which deals the basins into other folds."""
    rows = []
    for seed in SEEDS:
        result, events = _train(table, seed=seed)
        shared_inputs = events, result.predictors
        scores = {
            "default": _own_scores(result),
            "default, for design storms": _own_scores(result, "design_"),
            "default, pruned": _own_scores(result, "pruned_"),
            "XGBoost, raw peak": _plain_xgboost(*shared_inputs, False),
            "XGBoost, raw peak, 300 slower trees": _plain_xgboost(*shared_inputs, False, **_SLOWER),
            "XGBoost, log of peak per area": _plain_xgboost(*shared_inputs, True),
            "area alone": _own_scores(result, "baseline_"),
            "default, random events": _own_scores(result, "random_split_"),
        }
        rows += [{"model": name, **own} for name, own in scores.items()]
    table_of_seeds = pd.DataFrame(rows).groupby("model", sort=False)
    means = table_of_seeds.mean().assign(lowest_r2=table_of_seeds["r2"].min())
    return means.assign(floods=result.events, basins=result.basins).reset_index().to_dict("records")


def mopex_skill(folder: Path) -> Rows:
    return _against_xgboost(mopex_events(folder))


def camels_skill(folder: Path) -> Rows:
    """Basins that played no part in designing the model."""
    data, series = shared("camels_us"), folder / "series.parquet"
    files = [data / "basin_mean_forcing", data / "usgs_streamflow"]
    floodxai.import_series(files=files, output=series, no_report=True)
    sites = geopandas.read_file(data / "shapes/camels_basin_shapes.shp")
    sites = sites.set_index(sites.pop("gauge_id").str.removeprefix("camels_").rename("site"))
    for topic, names in _CAMELS_ATTRIBUTES.items():
        file = data / f"camels_attributes_v2.0/camels_{topic}.txt"
        sites[names] = pd.read_csv(file, sep=";", dtype={"gauge_id": str}, index_col=0)[names]
    sites.reset_index().to_parquet(folder / "sites.parquet")
    floodxai.flood_events(
        series=series,
        sites=folder / "sites.parquet",
        area_column="area_gages2",
        output=folder / "events.parquet",
        no_report=True,
    )
    return _against_xgboost(folder / "events.parquet")


def mopex_coverage(folder: Path) -> Rows:
    """The interval where it matters: for large storms and unusual basins."""
    _, events = _train(mopex_events(folder))
    inside = events["peak"].between(events["peak_low"], events["peak_high"])
    unusual = events["rain_72h_mm"] / events["climate_heavy_day_mm"]
    parts = {
        "all": inside.notna(),
        "wettest tenth of storms": events["rain_72h_mm"].rank(pct=True) > 0.9,
        "tenth that is most extreme for its basin": unusual.rank(pct=True) > 0.9,
        "smallest tenth by area": events["area_km2"].rank(pct=True) <= 0.1,
        "driest tenth by aridity": events["aridity"].rank(pct=True) > 0.9,
    }
    return [{"floods": name, "coverage": 100 * inside[rows].mean()} for name, rows in parts.items()]


def mopex_other_learners(folder: Path) -> Rows:
    """Seed 0, so all have the same folds. The paper preset has only some of its 40 repeats."""
    table = mopex_events(folder)
    runs: dict[str, dict[str, Any]] = {
        "default": {},
        **{name: {"learner": name} for name in learners.names("regress") if name != "xgboost"},
        f"paper, {PAPER_REPEATS} repeats": {"preset": "paper", "repeats": PAPER_REPEATS},
    }
    results = {name: _train(table, **options)[0] for name, options in runs.items()}
    return [
        {"model": name, **_own_scores(r), "random_split_r2": r.random_split_r2, "notes": r.warnings}
        for name, r in results.items()
    ]


def mopex_through_qgis(folder: Path) -> Rows:
    """From series to predictions, with every fifth run of five gauges kept out of training."""
    data, profile = shared("mopex"), qgis(folder)
    sites = pd.read_csv(data / "sites.csv", dtype={"site": str})
    ungauged = np.arange(len(sites)) // 5 % 5 == 2
    for name, part in (("gauged", sites[~ungauged]), ("ungauged", sites[ungauged])):
        part.to_csv(folder / f"{name}.csv", index=False)
        profile.run(
            "flood_events",
            SERIES=data / "daily.parquet",
            SITES=folder / f"{name}.csv",
            OUTPUT=folder / f"{name}.gpkg",
        )
    model, peaks = folder / "model.fxai", folder / "peaks.gpkg"
    trained = profile.run("train_peak_model", TABLE=folder / "gauged.gpkg", MODEL_OUTPUT=model)
    profile.run("predict_peaks", TRAINED_MODEL=model, TABLE=folder / "ungauged.gpkg", OUTPUT=peaks)
    found = read_layer(peaks)
    return [
        {
            "cross-validated r2": trained["R2"],
            "unseen basins": found["site"].nunique(),
            **peak_scores(found["peak"].to_numpy(), found["predicted_peak"].to_numpy()),
            "coverage": 100 * found["peak"].between(found["peak_low"], found["peak_high"]).mean(),
            "flagged %": 100 * found["outside_range"].mean(),
        }
    ]


def cance_through_qgis(folder: Path) -> Rows:
    profile, inputs = qgis(folder), cance_inputs(folder)
    for tool, arguments in zip(("basin_descriptors", "flood_events"), inputs, strict=True):
        profile.run(tool, **{name.upper(): value for name, value in arguments.items()})
    shown = [
        "site",
        "cells",
        "date",
        "peak",
        "lag_h",
        "rain_mm",
        "wet_rain_std",
        "rain_distance_mean",
    ]
    return read_layer(inputs[1]["output"])[shown].to_dict("records")


CASES = [
    mopex_skill,
    camels_skill,
    mopex_coverage,
    mopex_other_learners,
    mopex_through_qgis,
    cance_through_qgis,
]
