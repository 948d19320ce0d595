"""Flood mechanisms on real catchments, against the paper's recipe, and on planted causes."""

import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import floodxai
from benchmarks import catchments
from benchmarks.support import BUILD
from floodxai.learn.scores import regression_scores
from floodxai.mechanisms import model, study
from floodxai.mechanisms.catchment import Catchment
from floodxai.mechanisms.contributions import WHY_COLUMNS, integrated_gradients, summed
from floodxai.mechanisms.inputs import POSITION
from floodxai.mechanisms.lstm import engine_for
from floodxai.mechanisms.lstm.training import split
from floodxai.mechanisms.regimes import SNOWMELT, UNFAMILIAR, summarise
from floodxai.runtime import executor
from floodxai.samples.mechanisms import Basin, simulate

KEPT = BUILD / "mechanisms" / "mopex_events.parquet"
# The training was chosen on these catchments, so the others are scored apart.
DEVELOPMENT_SITES = """
    01048000 01608500 02414500 03184000 03465500 05053000 06191500 07056000 09132500 12027500
    A273011002 E540031001 H010002001 J171171001 K265401001 X031001001 Y862000101 sitter_appenzell
    235203 105105A Cotter
""".split()  # noqa: SIM905
ARID = 1.5
OTHER_CLIMATES = {
    "Swiss": ["rhone_gletsch", "sitter_appenzell", "sitter_stgallen"],
    "tropical": ["105105A"],
    "arid or ephemeral": ["120301B", "602004", "410044", "BinghamTrib", "SalmonBrook"],
    "temperate Australian": ["235203", "Cotter", "Queanbeyan", "Murrindindi"],
    "Andean": ["Cauquenes", "Tupungato"],
}
# Snowy Idaho, mixed New York and snow-free Georgia.
UNLIKE_SITES = ("13337000", "01503000", "02217500")
COMPARED_FOLDS = (2, 7)
# The lowest and highest value of each field of Basin.
PLANTED_BASINS = {
    "snowy": ((-3, 10, 0.3, 4, 0.3, 0.5, 2, 20), (1, 14, 0.5, 7, 0.7, 0.8, 5, 40)),
    "flashy": ((12, 3, 0.15, 8, 0, 0.6, 1, 15), (22, 8, 0.35, 18, 0.5, 0.9, 2.5, 40)),
    "slow": ((10, 3, 0.5, 3, 0.3, 0, 2, 35), (18, 7, 0.7, 6, 0.7, 0.03, 5, 60)),
}


def mopex(folder: Path) -> list[dict[str, Any]]:
    """Each catchment from the start that never saw its basin. Floods stay in build/mechanisms."""
    series, sites = catchments.records("mopex")
    outcomes = catchments.as_strangers(catchments.as_catchments(series, sites))
    events = pd.concat([o.events for o in outcomes if not o.left_out], ignore_index=True)
    events = model.classify(events, count=3, seed=0, saved=model.reference(7)).events
    KEPT.parent.mkdir(parents=True, exist_ok=True)
    events.join(sites[POSITION], on="site").to_parquet(KEPT)
    scores = pd.DataFrame([o.scores for o in outcomes], [o.site for o in outcomes])
    melt_leads = summarise(events)["leading"].reindex(sites.index) == SNOWMELT
    snow = sites["snow_frac"]
    measures = {
        "floods": len(events),
        "snowmelt leads, of 22 with snow_frac >= 0.35": melt_leads[snow >= 0.35].sum(),
        "snowmelt leads, of those below 0.02": melt_leads[snow < 0.02].sum(),
        "largest completeness error": events["completeness_error"].max(),
        "share of peaks missed by half": events["missed"].mean(),
        "share of rain on snow": events["rain_on_snow"].mean(),
        **events["mechanism"].value_counts(normalize=True).add_prefix("share of "),
    }
    return [
        _skill("all", scores),
        _skill("not for development", scores.drop(DEVELOPMENT_SITES, errors="ignore")),
        _skill(f"aridity over {ARID}", scores.loc[sites.index[sites["aridity"] > ARID]]),
        *({"catchments": name, "count": value} for name, value in measures.items()),
    ]


def mopex_floods(folder: Path) -> pd.DataFrame:
    if not KEPT.exists():
        mopex(folder)
    return pd.read_parquet(KEPT)


def _skill(name: str, sites: pd.DataFrame) -> dict[str, Any]:
    medians = sites[["nse", "kge", "peak_bias", "baseline_nse"]].median()
    return {
        "catchments": name,
        "count": len(sites),
        "NSE > 0.5": (sites["nse"] > 0.5).sum(),
        **medians,
    }


def _scores(records: list[Catchment], **settings: Any) -> pd.DataFrame:
    """No NSE is above 1, so no time goes into explaining floods."""
    outcomes = study.analyse_all(records, study.StudySettings(min_nse=1, **settings))
    return pd.DataFrame([o.scores for o in outcomes], [o.site for o in outcomes])


def _by_climate(scores: pd.DataFrame, sites: pd.DataFrame) -> dict[str, pd.DataFrame]:
    french = scores[sites["country"].reindex(scores.index) == "France"]
    return {
        "French": french,
        "French, not for development": french.drop(DEVELOPMENT_SITES, errors="ignore"),
        **{name: scores.loc[own] for name, own in OTHER_CLIMATES.items()},
    }


def short_records(folder: Path) -> list[dict[str, Any]]:
    """The last years of each record outside the USA, in four folds."""
    series, sites = catchments.records("world_catchments")
    rows = []
    for years in (8, 5):
        records = catchments.as_catchments(catchments.last_years(series, years), sites)
        groups = _by_climate(_scores(records, folds=4), sites)
        rows += [{"years": years, **_skill(name, own)} for name, own in groups.items()]
    return rows


def world(folder: Path) -> list[dict[str, Any]]:
    """The whole records outside the USA, with every default."""
    series, sites = catchments.records("world_catchments")
    result = floodxai.flood_mechanisms(series=series, sites=sites.reset_index())
    events, rows = result.tables["events"], []
    for name, own in _by_climate(result.table.set_index("site"), sites).items():
        floods = events[events["site"].isin(own.index)]
        rows.append(
            _skill(name, own)
            | {
                "floods": len(floods),
                "unfamiliar": (floods["mechanism"] == UNFAMILIAR).sum(),
                "completeness": floods["completeness_error"].max(),
                "snowmelt leads": ", ".join(own.index[own["leading"] == SNOWMELT]),
            }
        )
    return rows


def agreement(folder: Path) -> list[dict[str, Any]]:
    """Does low agreement foretell that networks from other years name another mechanism?

    The floods of each French record's last eight years are explained by networks trained on those
    years, and again by networks trained on the years before, from the starts or from just one.
    """
    series, sites = catchments.records("world_catchments")
    series = series[series["site"].map(sites["country"]) == "France"]
    late = catchments.last_years(series, 8)
    parts = late, series.drop(late.index)
    pairs = list(zip(*(catchments.as_catchments(part, sites) for part in parts), strict=True))
    settings = study.StudySettings(peaks_per_year=4, min_nse=-np.inf)
    reference = model.reference(settings.recent_days)
    others = [
        study.train(split(early, 3, 1), replace(settings, starts=(1, 2))) for _, early in pairs
    ]
    rows = []
    for starts in (settings.starts, (0,)):
        floods = []
        for (record, _), networks in zip(pairs, others, strict=True):
            events = study.analyse([record], replace(settings, starts=starts))[0].events
            again = _explained_by(networks, record, events, settings)
            other = model.assign(again, reference)["mechanism"]
            floods.append(model.assign(events, reference).assign(other=other))
        found = pd.concat(floods).dropna(subset="agreement")
        levels = pd.cut(found["agreement"], [-1, 0.7, 0.99, 1], labels=["4 or fewer", "5", "all 6"])
        same = (found["mechanism"] == found["other"]).groupby(levels).agg(["size", "mean"])
        rows += [
            {"starts": len(starts), "agree": level, "floods": size, "same mechanism": share}
            for level, size, share in same.itertuples()
        ]
    return rows


def _explained_by(
    networks: np.ndarray, record: Catchment, events: pd.DataFrame, settings: study.StudySettings
) -> pd.DataFrame:
    weather = record.weather(record.dates.get_indexer(events["date"]), settings.memory_days)
    everyone = np.tile(np.arange(len(networks)), (len(events), 1))
    baselines = np.tile(record.baseline, (len(events), 1))
    found = integrated_gradients(networks, everyone, weather, baselines, engine_for("cpu"))
    again = events.copy()
    again[WHY_COLUMNS] = summed(found.daily.mean(axis=1), settings.recent_days)
    return again


def against_paper(folder: Path) -> list[dict[str, Any]]:
    """The default's networks beside the paper preset's, on one core, for two of ten folds.

    Both explain calendar years' floods against 0 °C, and are classified by the fixed reference.
    """
    records = {record.site: record for record in catchments.mopex()}
    unseen, rows = catchments.unseen_by(list(records)), []
    default = study.StudySettings(folds=10, min_nse=-np.inf, first_month=1, freezing_baseline=True)
    paper = replace(default, preset="paper", memory_days=180)
    for site in UNLIKE_SITES:
        for fold in COMPARED_FOLDS:
            with executor.budget(1):
                ours, theirs = (
                    _one_fold(records[site], fold, settings)
                    for settings in (replace(default, starts=(unseen[site],)), paper)
                )
            both = ours.merge(theirs, on="date", suffixes=("", " paper"))
            means = both[["NSE", "NSE paper", "CPU s", "CPU s paper"]].mean()
            agree = (both["mechanism"] == both["mechanism paper"]).mean()
            rows.append({"site": site, "fold": fold, **means, "agree": agree})
    return rows


def _one_fold(record: Catchment, index: int, settings: study.StudySettings) -> pd.DataFrame:
    """Its floods, with its NSE on its own fold and its CPU seconds."""
    fold = split(record, settings.folds, 0, settings.as_published)[index]
    start = time.process_time()
    outcome = study.assess([record], [[fold]], study.train([fold], settings), settings)[0]
    days = fold.test_days
    nse = regression_scores(record.discharge[days], outcome.held_out[days])["r2"]
    events = model.assign(outcome.events, model.reference(settings.recent_days))
    return events.assign(**{"NSE": nse, "CPU s": time.process_time() - start})


def planted(folder: Path) -> list[dict[str, Any]]:
    """Simulated catchments with random settings, three of each kind."""
    random = np.random.default_rng(2718)
    made = [
        simulate(f"{kind}_{number}", Basin(*random.uniform(*bounds)), 30, random)
        for kind, bounds in PLANTED_BASINS.items()
        for number in range(3)
    ]
    series, truth = (pd.concat(parts) for parts in zip(*made, strict=True))
    names = series["site"].unique()
    sites = {"site": names, "latitude": random.uniform(40, 60, len(names)), "longitude": -30}
    result = floodxai.flood_mechanisms(series=series, sites=pd.DataFrame(sites))
    truth = truth.rename(columns={"mechanism": "true"})
    events = result.tables["events"].merge(truth, on=["site", "date"])
    return [
        {"planted": name, "floods": len(own), "right": (own["mechanism"] == own["true"]).mean()}
        for name, own in [*events.groupby("true"), ("all", events)]
    ]


CASES = [mopex, short_records, world, agreement, against_paper, planted]
