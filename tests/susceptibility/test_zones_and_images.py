import esda
import geopandas
import libpysal
import numpy as np
import pytest
import shapely
from affine import Affine
from rasterio.crs import CRS
from statsmodels.stats.multitest import multipletests

import floodxai
from floodxai import InputError
from floodxai.io.cell_shares import zonal_means
from floodxai.io.grid import Grid
from floodxai.io.rasters import open_raster
from floodxai.samples.susceptibility import GRID
from floodxai.susceptibility import water
from tests.rasters import load, save


def test_hot_spots_equal_esda_and_find_the_planted_cluster(valley, tmp_path):
    score = np.random.default_rng(0).uniform(0.1, 0.3, (10, 10)).astype("float32")
    score[:3, :3] = 0.9
    file = save(tmp_path / "s.tif", score.repeat(40, 0).repeat(40, 1), GRID)
    result = floodxai.susceptibility_hotspots(
        susceptibility=file, zones=valley / "districts.gpkg", output=tmp_path / "h.gpkg"
    )
    zones = geopandas.read_file(result.output, layer="h")
    assert zones["susceptibility"].to_numpy() == pytest.approx(score.ravel())
    queen = libpysal.weights.Queen.from_dataframe(zones, use_index=False)
    theirs = esda.G_Local(zones["susceptibility"], queen, "B", permutations=0, star=True)
    assert zones["gi_z"].to_numpy() == pytest.approx(theirs.Zs)
    assert zones["gi_q"].to_numpy() == pytest.approx(
        multipletests(2 * theirs.p_norm, method="fdr_bh")[1]
    )
    codes = zones["gi_bin"].to_numpy().reshape(10, 10)
    assert (codes[:2, :2] == 3).all() and not codes[4:].any()


def test_a_zone_is_not_judged_by_a_sliver_on_the_map(valley, tmp_path):
    score = np.random.default_rng(0).uniform(0.1, 0.3, GRID.shape).astype("float32")
    score[:, 320:], score[:, 322:], score[:20] = 0.9, np.nan, np.nan
    file = save(tmp_path / "s.tif", score, GRID)
    result = floodxai.susceptibility_hotspots(susceptibility=file, zones=valley / "districts.gpkg")
    assert result.table["scored_share"].tolist() == [0.5] * 8 + [1] * 72
    assert result.table["susceptibility"].max() < 0.3


def test_an_island_is_kept_since_water_is_no_gap_in_its_zone(mapped, valley):
    bands = mapped.raster.copy()
    bands[0, :40, :38], bands[1, :40, :38] = np.nan, 0
    result = floodxai.susceptibility_hotspots(susceptibility=bands, zones=valley / "districts.gpkg")
    scored = bands[0].notnull().to_numpy().reshape(10, 40, 10, 40).mean(axis=(1, 3))
    assert scored[0, 0] < 0.1
    assert result.table["scored_share"].to_numpy() == pytest.approx(scored.ravel(), abs=1e-4)


def extent(tmp_path, before, after, **settings):
    files = {
        m: [save(tmp_path / f"{m}.tif", b, GRID)] for m, b in (("before", before), ("after", after))
    }
    return floodxai.flood_extent(
        **files, **settings, output=tmp_path / "e.gpkg", no_report=True, jobs=1
    )


def test_ndwi_recovers_the_simulated_flood(valley, tmp_path):
    result = floodxai.flood_extent(
        before=[valley / "green_before.tif", valley / "nir_before.tif"],
        after=[valley / "green_after.tif", valley / "nir_after.tif"],
        output=tmp_path / "e.gpkg",
    )
    floods, river = (
        geopandas.read_file(valley / f"{n}.gpkg").union_all() for n in ("floods", "water")
    )
    found, true = geopandas.read_file(result.output, layer="e").union_all(), floods - river
    assert (found ^ true).area < 0.01 * true.area
    assert result.flooded_km2 == pytest.approx(true.area / 1e6, rel=0.01)


@pytest.mark.parametrize("decibels", [True, False])
def test_sdwi_finds_new_water_in_radar(tmp_path, decibels):
    before, after = np.random.default_rng(0).normal([[[-10]], [[-17]]], 1, (2, 2, *GRID.shape))
    before[:, :50] -= 11
    after[:, :150] -= 11
    images = [image if decibels else 10 ** (image / 10) for image in (before, after)]
    assert extent(tmp_path, *images, index="sdwi").flooded_km2 == pytest.approx(36, rel=0.01)


def test_a_scene_without_water_has_no_flood(valley, tmp_path):
    green, infrared = load(valley / "green_before.tif"), np.full(GRID.shape, 0.5, "float32")
    harvested = np.where(np.arange(400) < 200, np.float32(0.2), infrared)
    result = extent(tmp_path, np.stack([green, infrared]), np.stack([green, harvested]))
    assert result.flooded_km2 == 0 and "does not part water from land" in result.warnings[0]
    with pytest.raises(InputError, match="green, then near infrared"):
        extent(tmp_path, green, green)


def test_otsu_minimises_the_variance_inside_both_classes():
    random = np.random.default_rng(0)
    values = np.concatenate([random.normal(-0.4, 0.2, 3000), random.normal(0.3, 0.1, 800)])
    counts, edges = np.histogram(values, 256)

    def inside(cut):
        return sum(part.var() * len(part) for part in (values[values < cut], values[values >= cut]))

    assert water.otsu_threshold(counts, edges) == pytest.approx(
        min(edges[2:-2], key=inside), abs=0.01
    )


def test_a_zonal_mean_in_degrees_weighs_rows_by_their_area(tmp_path):
    grid = Grid(CRS.from_epsg(4326), Affine(10, 0, 350, 0, -10, 70), 2, 2)
    file = save(tmp_path / "r.tif", np.array([[10, np.nan], [0, 0]], np.float32), grid)
    zones = geopandas.GeoSeries([shapely.box(-10, 50, 5, 70), shapely.box(40, 0, 41, 1)], crs=4326)
    south, north = np.diff(np.sin(np.radians([50, 60, 70])))
    expected = [10 * north / (north + 1.5 * south), np.nan]
    np.testing.assert_allclose(zonal_means(open_raster(file, "map"), zones), expected, rtol=1e-6)
