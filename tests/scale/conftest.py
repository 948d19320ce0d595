import numpy as np
import pandas as pd
import pytest

import floodxai
from floodxai.samples.mechanisms import BASINS, simulate


@pytest.fixture(scope="session")
def catchments(tmp_path_factory):
    """The arguments of a quick flood-mechanisms on enough catchments for worker processes."""
    folder, random = tmp_path_factory.mktemp("catchments"), np.random.default_rng(0)
    sites = [f"site{number}" for number in range(10)]
    series = pd.concat(simulate(site, BASINS["flashy"], 6, random)[0] for site in sites)
    series.to_parquet(folder / "series.parquet")
    pd.DataFrame({"site": sites, "latitude": 47, "longitude": -30}).to_csv(folder / "sites.csv")
    files = {"series": str(folder / "series.parquet"), "sites": str(folder / "sites.csv")}
    return files | {"folds": 2, "training_steps": 60, "min_years": 5, "no_report": True}


@pytest.fixture(scope="session")
def uninterrupted_floods(catchments, tmp_path_factory):
    folder = tmp_path_factory.mktemp("floods")
    floodxai.flood_mechanisms(**catchments, jobs=1, output=folder / "sites.csv")
    return (folder / "sites_events.csv").read_text()


@pytest.fixture(scope="session")
def area(sample):
    valley = sample("susceptibility")
    files = {"dem": "dem.tif", "inventory": "floods.gpkg", "extra_factors": "rainfall.tif"}
    paths = {name: str(valley / file) for name, file in files.items()}
    return paths | {"samples": 500, "no_report": True}


@pytest.fixture(scope="session")
def uninterrupted_map(area, tmp_path_factory):
    folder = tmp_path_factory.mktemp("map")
    outputs = {"output": folder / "map.tif", "model_output": folder / "model.fxai"}
    return floodxai.map_susceptibility(**area, **outputs, jobs=1)
