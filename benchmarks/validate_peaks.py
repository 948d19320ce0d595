"""Peak discharge on real basins."""

from collections import defaultdict
from itertools import product
from pathlib import Path
from typing import Any

import geopandas
import numpy as np
import pandas as pd

import floodxai
from benchmarks.support import Rows, qgis, shared
from floodxai.io.vectors import read_layer
from floodxai.learn import learners
from floodxai.learn.tuning import tune
from floodxai.learn.validation import group_folds
from floodxai.peaks.columns import SCALES_WITH_RAIN
from floodxai.peaks.evaluation import peak_scores, scores_by_quarter, storm_scores
from floodxai.series.gauge_groups import gauges_of

SEEDS = (0, 1, 2)
PAPER_REPEATS = 3
TUNING_TRIALS = 20
_SLOWER = {"n_estimators": 300, "learning_rate": 0.05, "subsample": 0.8, "colsample_bytree": 0.8}
_DESIGN_MM = 100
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


def _french_inputs() -> tuple[pd.DataFrame, pd.DataFrame]:
    data = shared("world_catchments")
    sites, series = pd.read_csv(data / "sites.csv"), pd.read_parquet(data / "daily.parquet")
    sites = sites[sites["country"] == "France"]
    return series[series["site"].isin(sites["site"])], sites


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
    return result, pd.read_parquet(table).dropna(subset="peak").merge(found, on=["site", "date"])


def _plain_xgboost(events: pd.DataFrame, predictors: list[str], log: bool, **settings: Any) -> Any:
    from xgboost import XGBRegressor

    x, peak, area = (events[name].to_numpy() for name in (predictors, "peak", "area_km2"))
    target, predicted = np.log(peak / area) if log else peak, np.empty(len(events))
    for fold in events["fold"].unique():
        test = (events["fold"] == fold).to_numpy()
        model = XGBRegressor(n_jobs=1, **settings).fit(x[~test], target[~test])
        predicted[test] = model.predict(x[test])
    return peak_scores(peak, area * np.exp(predicted) if log else predicted)


def _tuned_settings(events: pd.DataFrame, predictors: list[str], log: bool) -> dict[str, Any]:
    """Chosen by the very score and held-out basins of the first deal, which flatters the rival."""

    def space(trial: Any) -> dict[str, Any]:
        losses = ["reg:squarederror", "reg:absoluteerror"]
        return learners.search_space("xgboost")(trial) | {
            "n_estimators": trial.suggest_int("trees", 100, 400),
            "objective": trial.suggest_categorical("objective", losses),
        }

    def skill(settings: dict[str, Any]) -> float:
        return -_plain_xgboost(events, predictors, log, **settings)["median_ape"]

    return tune(skill, space, sampler="random", trials=TUNING_TRIALS, seed=0)


def _own_scores(result: Any, prefix: str = "") -> dict[str, float]:
    names = ("r2", "rmse", "mean_relative_error", "median_ape", "coverage")
    return {name: result[prefix + name] for name in names if prefix + name in result}


def _against_xgboost(table: Path) -> Rows:
    """Means over the seeds, each of which deals the basins into other folds."""
    rows, tuned = [], {}
    for seed in SEEDS:
        result, events = _train(table, seed=seed)
        shared_inputs = events, result.predictors
        tuned = tuned or {log: _tuned_settings(*shared_inputs, log) for log in (False, True)}
        scores = {
            "default": _own_scores(result),
            "default, pruned": _own_scores(result, "pruned_"),
            "XGBoost, raw peak, 300 slower trees": _plain_xgboost(*shared_inputs, False, **_SLOWER),
            "XGBoost, raw peak, tuned": _plain_xgboost(*shared_inputs, False, **tuned[False]),
            "XGBoost, log of peak per area, tuned": _plain_xgboost(
                *shared_inputs, True, **tuned[True]
            ),
            "area alone": _own_scores(result, "baseline_"),
            "default, random events": _own_scores(result, "random_split_"),
        }
        rows += [{"model": name, **own} for name, own in scores.items()]
    table_of_seeds = pd.DataFrame(rows).groupby("model", sort=False)
    means = table_of_seeds.mean().assign(lowest_r2=table_of_seeds["r2"].min())
    return means.assign(floods=result.events, basins=result.basins).reset_index().to_dict("records")


def mopex_skill(folder: Path) -> Rows:
    return _against_xgboost(mopex_events(folder))


def france_skill(folder: Path) -> Rows:
    """Basins that played no part in designing the model."""
    series, sites = _french_inputs()
    floodxai.flood_events(
        series=series, sites=sites, output=folder / "events.parquet", no_report=True
    )
    return _against_xgboost(folder / "events.parquet")


def _held_out_storms(series: Any, sites: pd.DataFrame) -> Rows:
    """Each fold's large storms go through the tools, as recorded and as design storms."""
    events = pd.DataFrame(floodxai.flood_events(series=series, sites=sites).table)
    groups = gauges_of(events, None, "site")[0].set_index("site")["basin_group"]
    designs = {}
    for hours, record in product((24, 72), (series, None)):
        built = floodxai.flood_events(
            sites=sites, series=record, design_depth=_DESIGN_MM, design_duration=hours
        )
        name = f"design, {hours} h" + (", no record" if record is None else "")
        designs[name] = hours, pd.DataFrame(built.table).set_index("site")
    found: dict[str, list[pd.DataFrame]] = defaultdict(list)
    for train, test in group_folds(events["site"].map(groups).to_numpy()):
        model = floodxai.train_peak_model(table=events.iloc[train], jobs=1).model
        storms = (
            events.iloc[test].dropna(subset=["storm_peak", "rain_72h_mm"]).reset_index(drop=True)
        )
        asked = {"recorded": (storms, storms["rain_mm"], "storm")}
        for name, (hours, design) in designs.items():
            depth = storms[f"rain_{hours}h_mm"]
            rows = _scaled(design.loc[storms["site"]].reset_index(), depth / _DESIGN_MM)
            asked[name] = rows, depth, "auto"
        asked["design, 24 h, by the model of floods"] = *asked["design, 24 h"][:2], "flood"
        for name, (rows, depth, question) in asked.items():
            peaks = model.predict(rows, question=question)
            doubled = model.predict(_scaled(rows, 2), question=question)["predicted_peak"]
            elasticity = (
                np.nan if name == "recorded" else np.log2(doubled / peaks["predicted_peak"])
            )
            found[name].append(storms.assign(**peaks, rain_mm=depth, elasticity=elasticity))
    tables = {name: pd.concat(parts, ignore_index=True) for name, parts in found.items()}
    # Storms are chosen by their whole window, so those with a small wettest day are the long ones.
    for name in [name for name in tables if "24 h" in name]:
        rank = tables[name].groupby("site")["rain_mm"].rank(pct=True)
        tables[f"{name}, three wettest days a year"] = tables[name][rank > 5 / 8]
    return [_storm_summary(name, storms) for name, storms in tables.items()]


def _scaled(rows: pd.DataFrame, factor: Any) -> pd.DataFrame:
    return rows.assign(**{name: rows[name] * factor for name in rows if name in SCALES_WITH_RAIN})


def _storm_summary(name: str, storms: pd.DataFrame) -> dict[str, Any]:
    quarters, scores = scores_by_quarter(storms, storms["rain_mm"]), storm_scores(storms)
    in_basin = scores_by_quarter(storms, storms.groupby("site")["rain_mm"].rank(pct=True))
    largest = storm_scores(storms[storms["rain_mm"].rank(pct=True) > 0.99])
    return {
        "storms": name,
        "count": len(storms),
        "least elasticity": storms["elasticity"].min(),
        "elasticity": storms["elasticity"].median(),
        "ratio by quarter": quarters["median_ratio"].round(2).tolist(),
        "coverage by quarter": quarters["coverage"].round(1).tolist(),
        "ratio by quarter of each basin": in_basin["median_ratio"].round(2).tolist(),
        "coverage by quarter of each basin": in_basin["coverage"].round(1).tolist(),
        "ratio in the top 1%": largest["median_ratio"],
        "coverage in the top 1%": largest["coverage"],
        **{key: scores[key] for key in ("median_ape", "chance", "flooded", "brier_skill")},
    }


def mopex_storms(folder: Path) -> Rows:
    data = shared("mopex")
    return _held_out_storms(
        data / "daily.parquet", pd.read_csv(data / "sites.csv", dtype={"site": str})
    )


def france_storms(folder: Path) -> Rows:
    return _held_out_storms(*_french_inputs())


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
    found = read_layer(peaks).dropna(subset="peak")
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
    france_skill,
    mopex_storms,
    france_storms,
    mopex_coverage,
    mopex_other_learners,
    mopex_through_qgis,
    cance_through_qgis,
]
