from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import rasterio
from affine import Affine

import floodxai


@pytest.fixture(scope="session")
def island(sample, tmp_path_factory):
    """The simulated sample, taken from outlets to a trained model."""
    given, made = sample("peaks"), tmp_path_factory.mktemp("island")
    terrain = {"dem": given / "dem.tif", "rasters": given / "curve_number.tif", "no_report": True}
    for outlets, name in (("gauges", "basins"), ("ungauged", "new_basins")):
        floodxai.basin_descriptors(
            outlets=given / f"{outlets}.gpkg",
            output=made / f"{name}.gpkg",
            flow_distance_output=made / f"{name}.tif",
            jobs=1,
            **terrain,
        )
    floodxai.flood_events(
        series=given / "series.csv", sites=made / "basins.gpkg", output=made / "events.csv"
    )
    training = floodxai.train_peak_model(
        table=made / "events.csv",
        model_output=made / "model.fxai",
        errors_output=made / "errors.gpkg",
        held_out_output=made / "held_out.csv",
        jobs=1,
    )
    return SimpleNamespace(given=given, made=made, training=training, model=made / "model.fxai")


@pytest.fixture
def raster(tmp_path):
    """raster("name.tif", values) writes cells of 1 km that start at x 500,000 and y 0."""

    def write(name, values, **profile):
        values, path = np.asarray(values), tmp_path / name
        path.parent.mkdir(exist_ok=True)
        profile = {"crs": 32631, "transform": Affine(1000, 0, 500_000, 0, -1000, 0)} | profile
        size = {"height": values.shape[0], "width": values.shape[1], "count": 1}
        with rasterio.open(path, "w", dtype=values.dtype, **size, **profile) as file:
            file.write(values, 1)
        return path

    return write


@pytest.fixture
def floods():
    """Simulated events of 20 basins far apart, whose peak is a noisy power law."""
    random = np.random.default_rng(0)
    basin = np.repeat(np.arange(20), 15)
    area, rain = random.lognormal(5, 1, 20)[basin].round(1), random.uniform(20, 120, 300).round(1)
    return pd.DataFrame(
        {
            "site": [f"0{number + 100}" for number in basin],
            "date": np.tile(pd.date_range("2001-01-13", periods=15, freq="50D"), 20),
            "area_km2": area,
            "peak": (0.01 * area**0.8 * rain * random.lognormal(0, 0.2, 300)).round(2),
            "rain_mm": rain,
            "noise": random.normal(size=300).round(2),
            "latitude": 40.0 + basin % 5 * 3,
            "longitude": basin // 5 * 4.0,
        }
    )
