"""Simulated scenes: a river, and a flood of 60 by 100 cells of 10 m."""

import numpy as np
import pytest
import rasterio

import floodxai
from tests.rasters import save

ROWS = np.indices((200, 100))[0]
STORE = {
    "reflectance": lambda r: np.round(r * 10_000),
    "sentinel-2-offset": lambda r: np.round(r * 10_000) + 1000,
    "landsat-level-1": lambda r: np.round((r + 0.1) / 2e-5),
    "landsat-level-2": lambda r: np.round((r + 0.2) / 2.75e-5),
    "decibels": lambda db: db,
    "power": lambda db: 10 ** (db / 10),
    "amplitude": lambda db: 10 ** (db / 20),
    "digital-numbers": lambda db: np.round(600 * 10 ** (db / 20)),
}


def scenes(land, water, noise):
    random = np.random.default_rng(0)
    land, water = np.reshape([land, water], (2, 2, 1, 1))
    return [random.normal(np.where(wet > ROWS, water, land), noise) for wet in (20, 80)]


OPTICAL = scenes(land=(0.08, 0.3), water=(0.07, 0.02), noise=0.004)
RADAR = scenes(land=(-9, -16), water=(-21, -28), noise=1)


def store(folder, pair, encodings, name="image"):
    return {
        moment: [save(folder / f"{name}_{moment}.tif", STORE[encoding](scene).astype("float32"))]
        for moment, scene, encoding in zip(("before", "after"), pair, encodings, strict=True)
    }


def flooded_km2(files, **settings):
    output = files["after"][0].with_name("extent.gpkg")
    return floodxai.flood_extent(
        **files, **settings, output=output, no_report=True, jobs=1
    ).flooded_km2


@pytest.mark.parametrize("fill", [-9999, -1, 0, 65535, 30000])
def test_undeclared_nodata_is_not_water(tmp_path, fill):
    files = store(tmp_path, OPTICAL, ["reflectance"] * 2)
    with rasterio.open(files["after"][0], "r+") as file:
        file.write(np.where(ROWS > 150, fill, file.read()))
    assert flooded_km2(files) == pytest.approx(0.6, rel=0.01)


@pytest.mark.parametrize("before", ["decibels", "power", "amplitude"])
@pytest.mark.parametrize("after", ["power", "amplitude"])
def test_radar_is_recognised_in_each_scale(tmp_path, before, after):
    files = store(tmp_path, RADAR, [before, after])
    assert flooded_km2(files, index="sdwi") == pytest.approx(0.6, rel=0.01)


def test_digital_numbers_must_be_named(tmp_path):
    files = store(tmp_path, RADAR, ["digital-numbers"] * 2)
    with pytest.raises(floodxai.InputError, match="--stored-as"):
        flooded_km2(files, index="sdwi")
    area = flooded_km2(files, index="sdwi", stored_as=["digital-numbers"])
    assert area == pytest.approx(0.6, rel=0.01)


@pytest.mark.parametrize("before", ["reflectance", "sentinel-2-offset"])
@pytest.mark.parametrize("after", ["sentinel-2-offset", "landsat-level-1", "landsat-level-2"])
def test_an_open_offset_is_refused_where_it_changes_the_flood(tmp_path, before, after):
    files = store(tmp_path, OPTICAL, [before, after])
    with pytest.raises(floodxai.InputError, match="--stored-as"):
        flooded_km2(files, threshold=0.3)
    area = flooded_km2(files, threshold=0.3, stored_as=[before, after])
    assert area == pytest.approx(0.6, rel=0.01)
    assert flooded_km2(files, threshold=0) == pytest.approx(0.6, rel=0.01)


@pytest.mark.parametrize("statement", ["offset", "BOA_ADD_OFFSET", "PROCESSING_BASELINE", "name"])
def test_a_stated_offset_is_obeyed(tmp_path, statement):
    if statement == "name":
        files = store(tmp_path, OPTICAL, ["landsat-level-2"] * 2, "LC08_L2SP_042025_SR")
    else:
        files = store(tmp_path, OPTICAL, ["reflectance", "sentinel-2-offset"])
    with rasterio.open(files["after"][0], "r+") as file:
        file.write(np.where(ROWS > 150, 0, file.read()))
        if statement == "offset":
            file.scales, file.offsets = [1e-4] * 2, [-0.1] * 2
        elif statement != "name":
            file.update_tags(**{statement: "-1000" if "OFFSET" in statement else "05.00"})
    assert flooded_km2(files, threshold=0.3) == pytest.approx(0.6, rel=0.01)
