import numpy as np
import pandas as pd
import pytest

import floodxai
from floodxai.mechanisms import study
from floodxai.mechanisms.catchment import from_rows
from floodxai.mechanisms.lstm.training import split
from floodxai.runtime import executor
from floodxai.samples.mechanisms import BASINS, simulate

QUICK = {"folds": 2, "training_steps": 25, "jobs": 1}


@pytest.fixture(scope="session")
def snowy_rows():
    return simulate("snowy", BASINS["alpine"], 22, np.random.default_rng(1))[0]


@pytest.fixture(scope="session")
def snowy(snowy_rows):
    return from_rows("snowy", snowy_rows, 47.0)


@pytest.fixture(scope="session")
def snowy_networks(snowy):
    with executor.budget(1):
        return study.train(split(snowy, 2, 0), study.StudySettings(steps=25))


@pytest.fixture(scope="session")
def run(sample, tmp_path_factory):
    """flood-mechanisms on the sample, with every output."""
    folder = tmp_path_factory.mktemp("mechanisms")
    return floodxai.flood_mechanisms(
        series=sample("mechanisms") / "series.csv",
        sites=sample("mechanisms") / "sites.csv",
        output=folder / "sites.gpkg",
        events=folder / "events.csv",
        daily_output=folder / "daily.parquet",
        model_output=folder / "centroids.fxai",
        networks_output=folder / "networks.fxai",
        simulated_output=folder / "simulated.parquet",
        pages=1,
        **QUICK | {"training_steps": 50},
    )


@pytest.fixture
def events(run):
    return pd.read_csv(run["events"], parse_dates=["date"])


@pytest.fixture
def analyse(tmp_path):
    """A quick run on a series, whose sites are all at 47° north."""

    def analyse(series, **settings):
        series.to_parquet(tmp_path / "series.parquet")
        sites = pd.DataFrame({"site": series["site"].unique(), "latitude": 47, "longitude": -30})
        sites.to_csv(tmp_path / "sites.csv", index=False)
        files = {"series": tmp_path / "series.parquet", "sites": tmp_path / "sites.csv"}
        return floodxai.flood_mechanisms(
            **files, output=tmp_path / "out.csv", **QUICK | {"no_report": True} | settings
        )

    return analyse
