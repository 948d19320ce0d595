import numpy as np
import pytest
import rasterio
from affine import Affine
from hypothesis import given
from hypothesis import strategies as st
from pyproj import Transformer
from rasterio.crs import CRS
from rasterio.windows import Window

from floodxai.io.grid import Grid
from floodxai.io.rasters import create_raster, open_raster
from tests.rasters import NORTH, WEST, save, utm_grid

TARGET = utm_grid((60, 80), 30)


def plane(x, y):
    return 0.01 * (x - WEST) + 0.02 * (y - NORTH)


@pytest.fixture(scope="module", params=[0.002, 0.00005])
def in_degrees(request, tmp_path_factory):
    """A plane of the target's CRS, stored in coarser or in much finer cells of another."""
    cell, side = request.param, round(0.06 / request.param)
    grid = Grid(CRS.from_epsg(4326), Affine(cell, 0, 2.985, 0, -cell, 45.17), side, side)
    to_utm = Transformer.from_crs(4326, 32631, always_xy=True)
    values = plane(*to_utm.transform(*grid.centres(*np.indices(grid.shape))))
    return open_raster(save(tmp_path_factory.mktemp("r") / "p.tif", values, grid), "test")


def test_aligning_does_not_shift_a_raster(in_degrees):
    aligned = in_degrees.read_onto(TARGET, TARGET.whole)[0]
    assert aligned == pytest.approx(plane(*TARGET.centres(*np.indices(TARGET.shape))), abs=0.002)


@given(st.integers(0, 59), st.integers(0, 79), st.integers(1, 60), st.booleans())
def test_a_window_equals_that_part_of_the_whole(in_degrees, top, left, side, categorical):
    window = Window(left, top, side, side).intersection(TARGET.whole)
    whole = in_degrees.read_onto(TARGET, TARGET.whole, categorical=categorical)[0]
    part = in_degrees.read_onto(TARGET, window, categorical=categorical)[0]
    assert part == pytest.approx(whole[window.toslices()], abs=1e-5)


@pytest.mark.parametrize("cell", [7, 200])
def test_class_codes_are_never_averaged(tmp_path, cell):
    codes = np.random.default_rng(0).choice([10, 50], (400, 400)).astype("uint8")
    raster = open_raster(save(tmp_path / "c.tif", codes, utm_grid(codes.shape, cell)), "test")
    assert set(raster.read_onto(TARGET, TARGET.whole, categorical=True).ravel()) == {10, 50}


def test_nan_and_declared_nodata_are_both_masked_and_do_not_bleed(tmp_path):
    values = np.full((4, 4), 5, "float32")
    values[0, 0], values[1, 1], values[2, 2] = np.nan, -9999, np.finfo("float32").min
    raster = open_raster(save(tmp_path / "n.tif", values, utm_grid((4, 4), 300), nodata=-9999), "")
    aligned = raster.read_onto(TARGET, TARGET.whole)[0]
    assert np.isfinite(aligned).sum() == 13 * 100
    assert aligned[np.isfinite(aligned)] == pytest.approx(5)


def test_outputs_are_tiled_and_compressed_with_overviews(tmp_path):
    with create_raster(tmp_path / "o.tif", utm_grid((600, 600)), {"score": ""}) as raster:
        raster.write(np.ones((600, 600)))
    with rasterio.open(tmp_path / "o.tif") as file:
        assert (file.block_shapes, file.overviews(1)) == ([(256, 256)], [2, 4])
        assert file.compression and file.descriptions == ("score",)
