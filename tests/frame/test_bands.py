import doctest

import numpy as np
import pytest
import rasterio
import shapely
from affine import Affine
from hypothesis import given, settings
from hypothesis import strategies as st
from rasterio.crs import CRS
from rasterio.windows import Window

from floodxai import InputError
from floodxai.io.burning import burn
from floodxai.io.grid import Grid
from floodxai.io.rasters import create_raster, open_raster
from floodxai.learn.model_file import Feature
from floodxai.susceptibility.stack import FactorSources, open_stack
from floodxai.terrain import factors, flow, voids
from floodxai.terrain.reading import read_dem
from tests.rasters import save, utm_grid

ROWS, COLS = np.indices((12, 12))
GROUND = (20 + 0.7 * np.abs(COLS - 6) + 0.1 * ROWS).astype("float32")
GRID = utm_grid(GROUND.shape)
SPELLINGS = {
    1: ["m", "Meters", "metre", "m a.s.l.", "meters above sea level"],
    0.3048: ["ft", "Feet", "US survey foot", "ftUS", "Foot_US", "ft NAVD88"],
    0.01: ["cm", "centimetres"],
    0.1: ["dm"],
    0.001: ["mm"],
    0.0254: ["inches"],
}


def vrt(path, sources, nodata=None, stacked=True):
    def source(file):
        name = f'<SourceFilename relativeToVRT="1">{file.name}</SourceFilename>'
        return f"<SimpleSource>{name}<SourceBand>1</SourceBand></SimpleSource>"

    contents = [source(file) for file in sources] if stacked else ["".join(map(source, sources))]
    if nodata:
        contents = [
            f"<NoDataValue>{n}</NoDataValue>{c}" for n, c in zip(nodata, contents, strict=True)
        ]
    bands = "".join(f'<VRTRasterBand dataType="Float32">{c}</VRTRasterBand>' for c in contents)
    place = f"<GeoTransform>{str(GRID.transform.to_gdal())[1:-1]}</GeoTransform>"
    path.write_text(
        f'<VRTDataset rasterXSize="12" rasterYSize="12"><SRS>EPSG:32631</SRS>{place}{bands}'
        "</VRTDataset>"
    )
    return path


def stating(path, values, unit, place="band"):
    with rasterio.open(save(path, values), "r+") as file:
        if place == "band":
            file.units = [unit]
        else:
            file.update_tags(1 if place == "band tag" else 0, UNITS=unit)
    return path


@settings(max_examples=40)
@given(
    st.sampled_from([(size, name) for size, names in SPELLINGS.items() for name in names]),
    st.sampled_from(["band", "band tag", "file tag", "option"]),
    st.booleans(),
)
def test_any_unit_in_any_place_gives_the_same_factors(tmp_path_factory, unit, place, virtual):
    (size, name), folder = unit, tmp_path_factory.mktemp("unit")
    if place == "option":
        path, option = save(folder / "dem.tif", GROUND / size), name
    else:
        path, option = stating(folder / "dem.tif", GROUND / size, name, place), "auto"
    dem = read_dem(vrt(folder / "dem.vrt", [path]) if virtual else path, option)
    found, true = (
        factors.conditioning_factors(z, 10, ["elevation", "slope"]) for z in (dem.elevation, GROUND)
    )
    for factor in true:
        assert found[factor] == pytest.approx(true[factor], abs=1e-3)


@pytest.mark.parametrize("form", ["tif", "asc", "vrt"])
@pytest.mark.parametrize(("vertical", "metres"), [(6360, 0.3048), (5703, 1), (6358, -0.3048)])
def test_a_vertical_crs_is_obeyed(tmp_path, form, vertical, metres):
    crs, values = CRS.from_user_input(f"EPSG:32631+{vertical}"), GROUND / metres
    path = save(tmp_path / "dem.tif", values, crs=crs)
    if form == "asc":
        path = tmp_path / "dem.asc"
        with rasterio.open(path, "w", "AAIGrid", 12, 12, 1, crs, GRID.transform, "float32") as file:
            file.write(values, 1)
    dem = read_dem(vrt(tmp_path / "dem.vrt", [path]) if form == "vrt" else path)
    assert dem.elevation == pytest.approx(GROUND, rel=1e-5)
    with create_raster(tmp_path / "out.tif", dem.grid, {"elevation": "m"}) as output:
        output.write(dem.elevation)
    assert read_dem(tmp_path / "out.tif").elevation == pytest.approx(GROUND, rel=1e-5)


def test_an_open_unknown_or_contradicted_unit_is_refused(tmp_path):
    feet = stating(tmp_path / "ft.tif", GROUND, "ft")
    for path, unit in [
        (save(tmp_path / "open.tif", GROUND, crs="EPSG:2284"), "auto"),
        (stating(tmp_path / "unknown.tif", GROUND, "cubits"), "auto"),
        (feet, "metre"),
    ]:
        with pytest.raises(InputError, match="--elevation-unit"):
            read_dem(path, unit)
    tiles = [feet, stating(tmp_path / "m.tif", GROUND, "m")]
    with pytest.raises(InputError, match="joins rasters in ft and in m"):
        read_dem(vrt(tmp_path / "mosaic.vrt", tiles, stacked=False))


def test_each_band_has_its_own_nodata(tmp_path):
    codes = np.where(ROWS < 4, 0, 7).astype("int16")
    sources = [save(tmp_path / f"{name}.tif", codes) for name in "ab"]
    values = open_raster(vrt(tmp_path / "s.vrt", sources, nodata=[0, 7]), "").read(None, [1, 2])
    assert np.array_equal(np.isnan(values), [ROWS < 4, ROWS >= 4])


@pytest.mark.parametrize("code", [-99, -999, -999.9, -9999, -32768, 9999, 65535])
def test_undeclared_fill_values_are_gaps_even_beside_a_smear(tmp_path, code):
    values = np.where(ROWS < 4, np.float32(code), GROUND)
    values[4, 0] = 0.9 * code
    raster = open_raster(save(tmp_path / "f.tif", values, nodata=-1), "")
    assert np.array_equal(np.isnan(raster.read()[0]), ROWS < 4)
    assert not np.isnan(raster.keeping([code]).read()).any()


def test_a_code_among_readings_of_its_size_is_a_reading_in_every_window(tmp_path):
    lake = save(tmp_path / "lake.tif", np.where(ROWS < 10, 999, 1010).astype("int16"))
    assert (open_raster(lake, "").read(Window(0, 0, 3, 3)) == 999).all()


@pytest.mark.parametrize(("stated", "factor"), [("inches", 25.4), ("millimetres", 1), ("°C", None)])
def test_a_factor_is_read_in_the_unit_of_its_model(tmp_path, stated, factor):
    rain = stating(tmp_path / "rain.tif", GROUND, stated)
    inputs = FactorSources(dem=save(tmp_path / "dem.tif", GROUND), extra_factors=[rain])

    def read():
        stack = open_stack(inputs, lambda _: [Feature(name="rain", unit="mm")], 1)
        return stack.read(GRID.whole)[0]

    if factor:
        assert read() == pytest.approx(factor * GROUND)
    else:
        with pytest.raises(InputError, match="takes rain in mm"):
            read()


def in_degrees(west, cell, shape):
    return Grid(CRS.from_epsg(4326), Affine(cell, 0, west, 0, -cell, cell * shape[0] / 2), *shape)


@pytest.mark.parametrize("source_west", [0, -180, -0.5])
@pytest.mark.parametrize("west", [-2, -60, 178, -182, 300, "utm"])
def test_aligning_follows_longitude_round_the_earth(tmp_path, source_west, west):
    source = in_degrees(source_west, 1, (10, 360))
    wave = np.sin(np.radians(source.centres(*np.indices(source.shape))[0]))
    raster = open_raster(save(tmp_path / "wave.tif", wave, source), "")
    if west == "utm":
        grid = Grid(CRS.from_epsg(32660), Affine(100, 0, 832_000, 0, -100, 5000), 40, 40)
    else:
        grid = in_degrees(west, 0.1, (40, 40))
    x, y = (part.ravel() for part in grid.centres(*np.indices(grid.shape)))
    longitudes = rasterio.warp.transform(grid.crs, source.crs, x, y)[0]
    aligned = raster.read_onto(grid, grid.whole).ravel()
    assert aligned == pytest.approx(np.sin(np.radians(longitudes)), abs=1e-4)


def test_points_and_polygons_find_a_grid_that_counts_to_360():
    grid = in_degrees(300, 1, (4, 4))
    assert grid.locate(np.array([-58.5]), np.array([0.5]))[1] == [1]
    assert burn(np.array([shapely.box(-60, -2, -58, 2)]), grid).sum() == 8


@pytest.mark.parametrize("module", [factors, flow, voids])
def test_the_examples_of_the_array_functions_run(module):
    failed, tried = doctest.testmod(module)
    assert tried and not failed
