"""Flood mechanisms on the MOPEX catchments, against the paper's recipe, and on planted causes."""

import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import floodxai
from benchmarks.support import BUILD, qgis, shared
from floodxai.io.tables import Column, read_table
from floodxai.mechanisms import model, study, trends
from floodxai.mechanisms.catchment import Catchment, from_rows
from floodxai.mechanisms.contributions import SCALED_COLUMNS
from floodxai.mechanisms.lstm.training import split
from floodxai.mechanisms.regimes import SNOWMELT
from floodxai.runtime import executor
from floodxai.samples.mechanisms import Basin, simulate
from floodxai.series.sites import read_sites

KEPT = BUILD / "mechanisms"
# The default training was chosen on these catchments, so the others are scored apart.
DEVELOPMENT_SITES = """
    01048000 01200000 01548500 01672500 02329000 02349500 02492000 03164000 03180500 03301500
    03455000 04079000 05053000 05412500 05481000 06191500 06192500 06817000 06883000 07067000
    07197000 08032000 09299500 10309000 11224500 11532500 12413000
""".split()  # noqa: SIM905


# Snowy Idaho, mixed New York and snow-free Georgia.
UNLIKE_SITES = ("13337000", "01503000", "02217500")
COMPARED_FOLDS = (2, 7)
# The lowest and highest value of each field of Basin.
PLANTED_BASINS = {
    "snowy": ((-3, 10, 0.3, 4, 0.3, 0.5, 2, 20), (1, 14, 0.5, 7, 0.7, 0.8, 5, 40)),
    "flashy": ((12, 3, 0.15, 8, 0, 0.6, 1, 15), (22, 8, 0.35, 18, 0.5, 0.9, 2.5, 40)),
    "slow": ((10, 3, 0.5, 3, 0.3, 0, 2, 35), (18, 7, 0.7, 6, 0.7, 0.03, 5, 60)),
}


def mopex_catchment(site: str) -> Catchment:
    source = shared("mopex")
    rows = pd.read_parquet(source / "daily.parquet", filters=[("site", "==", site)])
    latitude = read_sites(source / "sites.csv").set_index("site")["latitude"][site]
    return from_rows(site, rows.assign(date=pd.to_datetime(rows["date"])), latitude)


def mopex(folder: Path) -> list[dict[str, Any]]:
    """All 150 catchments through qgis_process. Outputs stay in build/mechanisms."""
    source, profile = shared("mopex"), qgis(folder)
    files = {
        "SERIES": source / "daily.parquet",
        "SITES": source / "sites.csv",
        "OUTPUT": KEPT / "mopex.gpkg",
        "EVENTS": KEPT / "mopex_events.parquet",
        "MODEL_OUTPUT": KEPT / "mopex.fxai",
    }
    start = time.perf_counter()
    profile.run("flood_mechanisms", **files)
    seconds = time.perf_counter() - start
    by_site = {"site": Column("text")}
    sites = read_table(files["OUTPUT"], by_site).set_index("site")
    snow = read_table(files["SITES"], by_site).set_index("site")["snow_frac"]
    events, melt_leads = pd.read_parquet(files["EVENTS"]), sites["leading"] == SNOWMELT
    measures = {
        "catchments": len(sites),
        "classified": sites["dominant"].count(),
        "floods": len(events),
        "median NSE": sites["nse"].median(),
        "median NSE without the development sites": sites["nse"].drop(DEVELOPMENT_SITES).median(),
        "median NSE of the weekly mean": sites["baseline_nse"].median(),
        "snowmelt leads, of 22 with snow_frac >= 0.35": melt_leads[snow >= 0.35].sum(),
        "snowmelt leads, of those below 0.02": melt_leads[snow < 0.02].sum(),
        "largest completeness error": events["completeness_error"].max(),
        "share of peaks missed by half": events["missed"].mean(),
        **events["mechanism"].value_counts(normalize=True).add_prefix("share of "),
        "seconds": seconds,
    }
    return [{"measure": name, "value": value} for name, value in measures.items()]


def against_paper(folder: Path) -> list[dict[str, Any]]:
    """The default beside the paper preset on one core: skill, cost and mechanisms.

    Single networks are compared, on centroids from the paper preset's first seed. ``distance`` is
    the mean L1 distance between two networks' scaled contributions.
    """
    cases = [(site, fold) for site in UNLIKE_SITES for fold in COMPARED_FOLDS]
    with executor.budget(1):
        runs = [
            {
                (preset, seed): _one_network(site, fold, preset, seed)
                for preset, seed in (("default", 0), ("paper", 0), ("paper", 1))
            }
            for site, fold in cases
        ]
    found = model.fit(pd.concat([run["paper", 0][0] for run in runs]), 3, seed=0)
    rows = []
    for (site, fold), run in zip(cases, runs, strict=True):
        ours, first, second = (model.assign(events, found) for events, _ in run.values())
        our_cost, *paper_costs = (cost for _, cost in run.values())
        pairs = {"default": [(ours, first), (ours, second)], "seeds": [(first, second)]}
        rows.append(
            {
                "site": site,
                "fold": fold,
                "NSE": ours["nse"].iloc[0],
                "paper NSE": np.mean([first["nse"].iloc[0], second["nse"].iloc[0]]),
                "CPU s": our_cost,
                "paper CPU s": np.mean(paper_costs),
                **{f"{k} agree": np.mean([_agreement(*p) for p in v]) for k, v in pairs.items()},
                **{f"{k} distance": np.mean([_distance(*p) for p in v]) for k, v in pairs.items()},
            }
        )
    return [*rows, {"site": "mean", **pd.DataFrame(rows).iloc[:, 2:].mean()}]


def _one_network(site: str, index: int, preset: str, seed: int) -> tuple[pd.DataFrame, float]:
    """Its floods and its CPU seconds. The paper preset's weights are kept, as they take minutes."""
    catchment, settings = (
        mopex_catchment(site),
        study.StudySettings(preset, seed=seed, min_nse=-np.inf),
    )
    fold = split(catchment, settings.folds, seed)[index]
    kept = KEPT / f"{preset}_{site}_{index}_{seed}.npz"
    if preset == "default" or not kept.exists():
        study.train([fold], study.StudySettings(steps=1))
        start = time.process_time()
        weights = study.train([fold], settings)[0]
        KEPT.mkdir(exist_ok=True)
        np.savez(kept, weights=weights, seconds=time.process_time() - start)
    with np.load(kept) as trained:
        start = time.process_time()
        events = study.assess(catchment, [fold], trained["weights"][None], settings).events
        return events, float(trained["seconds"]) + time.process_time() - start


def _agreement(one: pd.DataFrame, other: pd.DataFrame) -> float:
    both = one.merge(other, on="date")
    return (both["mechanism_x"] == both["mechanism_y"]).mean()


def _distance(one: pd.DataFrame, other: pd.DataFrame) -> float:
    first, second = (events.set_index("date")[SCALED_COLUMNS] for events in (one, other))
    return (first - second).dropna().abs().sum(axis=1).mean()


def planted(folder: Path) -> list[dict[str, Any]]:
    """Simulated catchments with random settings, three of each kind, pooled and one at a time."""
    random = np.random.default_rng(2718)
    made = [
        simulate(f"{kind}_{number}", Basin(*random.uniform(*bounds)), 30, random)
        for kind, bounds in PLANTED_BASINS.items()
        for number in range(3)
    ]
    series, truth = (pd.concat(parts) for parts in zip(*made, strict=True))
    series.to_parquet(folder / "series.parquet")
    names = series["site"].unique()
    sites = {"site": names, "latitude": random.uniform(40, 60, len(names)), "longitude": -30}
    pd.DataFrame(sites).to_csv(folder / "sites.csv", index=False)
    floodxai.flood_mechanisms(
        series=folder / "series.parquet",
        sites=folder / "sites.csv",
        output=folder / "out.csv",
        events=folder / "events.parquet",
        no_report=True,
        jobs=1,
    )
    events = pd.read_parquet(folder / "events.parquet")
    alone = [model.assign(own, model.fit(own, 3, 0)) for _, own in events.groupby("site")]
    events["alone"] = pd.concat(alone)["mechanism"]
    events = events.merge(truth.rename(columns={"mechanism": "true"}), on=["site", "date"])
    return [
        {
            "planted": name,
            "floods": len(own),
            "right, pooled": (own["mechanism"] == own["true"]).mean(),
            "right, each catchment alone": (own["alone"] == own["true"]).mean(),
        }
        for name, own in [*events.groupby("true"), ("all", events)]
    ]


def false_alarms(folder: Path) -> list[dict[str, Any]]:
    """Trends found at the 5% level in the MOPEX floods with their years shuffled."""
    if not (KEPT / "mopex_events.parquet").exists():
        mopex(folder)
    grid = trends.flood_grid(pd.read_parquet(KEPT / "mopex_events.parquet"))
    return [
        {
            "test": name,
            **trends.false_alarms(grid, trends.TrendSettings(paper=paper), 0, 10_000, 10_000),
        }
        for name, paper in (("default", False), ("paper", True))
    ]


CASES = [mopex, against_paper, planted, false_alarms]
