"""The real catchments on which the LSTMs are pre-trained and scored."""

from collections import Counter
from collections.abc import Collection

import pandas as pd

from benchmarks.support import shared
from floodxai.mechanisms import study
from floodxai.mechanisms.catchment import FLOWS, Catchment, from_rows
from floodxai.series.sites import read_sites
from floodxai.series.table import read_series

STARTS = 3


def records(collection: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The screened series of a folder of shared data, and its sites by their ids."""
    source = shared(collection)
    series = read_series(source / "daily.parquet", ["precipitation", "temperature"], FLOWS)
    return series, read_sites(source / "sites.csv").set_index("site")


def as_catchments(series: pd.DataFrame, sites: pd.DataFrame) -> list[Catchment]:
    latitudes = sites["latitude"]
    return [from_rows(str(site), rows, latitudes[site]) for site, rows in series.groupby("site")]


def last_years(series: pd.DataFrame, years: int) -> pd.DataFrame:
    """Up to each site's last day with a flow."""
    last = series["date"].where(series["runoff"].notna()).groupby(series["site"]).transform("max")
    return series[series["date"].between(last - pd.DateOffset(years=years), last, "right")]


def mopex() -> list[Catchment]:
    return as_catchments(*records("mopex"))


def unseen_by(sites: Collection[str]) -> dict[str, int]:
    """For each MOPEX gauge, the start that pre-training keeps from it.

    USGS numbers run downstream, so gauges that share three digits are mostly of one river basin,
    and they stay together.
    """
    sizes, start_of = [0] * STARTS, {}
    for basin, count in Counter(site[:3] for site in sorted(sites)).items():
        start_of[basin] = sizes.index(min(sizes))
        sizes[start_of[basin]] += count
    return {site: start_of[site[:3]] for site in sites}


def as_strangers(records: list[Catchment]) -> list[study.Outcome]:
    """A default run of MOPEX, but each catchment only from the start that never saw its basin."""
    unseen = unseen_by([record.site for record in records])
    return [
        outcome
        for start in range(STARTS)
        for outcome in study.analyse_all(
            [record for record in records if unseen[record.site] == start],
            study.StudySettings(starts=(start,)),
        )
    ]
