import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely

from floodxai import InputError
from floodxai.samples.susceptibility import GRID
from floodxai.susceptibility.labels import DRY, FLOODED, Labelling
from floodxai.susceptibility.sampling import read_samples
from floodxai.susceptibility.stack import FactorChoice
from floodxai.susceptibility.tools._options import InventoryParameters
from tests.rasters import save

ALTERNATE, ALL = [FLOODED, DRY] * 3, [FLOODED] * 6


def labels(path, **settings):
    inventory = InventoryParameters(inventory=path, **settings).read_inventory(GRID)
    return inventory.labels.diagonal()[:6].tolist()


@pytest.fixture(params=["points.csv", "polygons.geojson"])
def inventory(request, tmp_path):
    """inventory(name=values) repeats the values over six cells of the diagonal."""

    def write(**columns):
        path = tmp_path / request.param
        table = pd.DataFrame({name: (own * 6)[:6] for name, own in columns.items()})
        points = shapely.points(*GRID.centres(np.arange(6), np.arange(6)))
        if path.suffix == ".csv":
            degrees = geopandas.GeoSeries(points, crs=GRID.crs).to_crs(4326)
            table.assign(x=degrees.x, y=degrees.y).to_csv(path, index=False)
        else:
            shapes = shapely.buffer(points, 5)
            geopandas.GeoDataFrame(table, geometry=shapes, crs=GRID.crs).to_file(path)
        return path

    return write


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("presence", [1, 0]),
        ("class", ["Flood", "NonFlood"]),
        ("what", ["flooded", "not flooded"]),
        ("flooded", ["Y", "N"]),
        ("isFlooded", [True, False]),
        ("label", [1.0, -1.0]),
        ("DN", [1, 0]),
        ("status", ["wet", "dry"]),
        ("pa", ["Presence", "Absence"]),
        ("inundado", ["Sí", "No"]),
        ("zone", ["inondé", "non inondé"]),
        ("Überflutet", ["ja", "nein"]),
    ],
)
def test_usual_pairs_are_read(inventory, name, values):
    assert labels(inventory(**{name: values}, paved=[1, 1, 0])) == ALTERNATE


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("class", [1, 2]),
        ("DN", [255, 0]),
        ("verified", ["yes", "no"]),
        ("not_flooded", [0, 1]),
        ("season", ["wet", "dry"]),
        ("type", ["tulva", "kuiva"]),
        ("flood_count", [1, 0]),
    ],
)
def test_other_pairs_are_asked_about_and_every_answer_works(inventory, name, values):
    path = inventory(**{name: values})
    with pytest.raises(InputError, match=rf"{name} .*label_column.*flood_values.*all_flooded"):
        labels(path)
    assert labels(path, label_column=name, flood_values=[values[0]]) == ALTERNATE
    assert labels(path, flood_values=[values[1]]) == ALTERNATE[::-1]
    assert labels(path, all_flooded=True) == ALL


@pytest.mark.parametrize(
    "columns",
    [
        {"DN": [0, 1, 2]},
        {"flooded": [0]},
        {"flood": ["x", None]},
        {"flood_depth": [0, 0.2, 1.5]},
        {"flood": [1, 0], "class": [1, 1, 0]},
    ],
)
def test_other_signs_of_dry_rows_are_asked_about(inventory, columns):
    with pytest.raises(InputError, match="label_column"):
        labels(inventory(**columns))


def test_a_toll_a_kind_of_flood_and_a_year_are_no_labels(inventory):
    path = inventory(flood_deaths=[0, 1], type=["river", "flash flood"], year=[2013, 2018], DN=[0])
    assert labels(path) == ALL


def test_a_raster_with_two_odd_codes_needs_both_named(tmp_path):
    path = save(tmp_path / "i.tif", (np.indices(GRID.shape)[0] % 2 + 1).astype("uint8"), GRID)
    with pytest.raises(InputError, match=r"flood_values.*dry_values"):
        labels(path)
    assert labels(path, flood_values=[1], dry_values=[2]) == ALTERNATE


def test_a_sample_table_reads_words_and_keeps_a_factor_with_two_values(tmp_path):
    table = {"lat": range(6), "lon": 3, "Class": ["Flood", "Non-flood"] * 3, "urban": [1, 0] * 3}
    pd.DataFrame(table).to_csv(tmp_path / "t.csv", index=False)
    samples = read_samples(tmp_path / "t.csv", Labelling(), FactorChoice())
    assert samples.y.tolist() == samples.x[:, 0].tolist() and samples.y.sum() == 3
