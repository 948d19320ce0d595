import geopandas
import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely
from affine import Affine

import floodxai

UTM, WEST, NORTH = "EPSG:32618", 400_000, 4_080_000


class Bench:
    """Makes small inputs in one folder. Coordinates are metres east and south of a corner."""

    def __init__(self, folder):
        self.folder = folder

    def raster(self, name, values, cell=10, nodata=-9999):
        values = np.asarray(values, np.float32).reshape(-1, *np.shape(values)[-2:])
        bands, height, width = values.shape
        transform = Affine(cell, 0, WEST, 0, -cell, NORTH)
        profile = {"crs": UTM, "transform": transform, "dtype": "float32", "nodata": nodata}
        with rasterio.open(self.folder / name, "w", "GTiff", width, height, bands, **profile) as f:
            f.write(values)
        return self.folder / name

    def layer(self, name, shapes, crs=UTM, **columns):
        shapes = shapely.transform(shapes, lambda xy: xy * [1, -1] + [WEST, NORTH])
        layer = geopandas.GeoDataFrame(columns, geometry=shapes, crs=UTM)
        layer.to_crs(crs).to_file(self.folder / name)
        return self.folder / name

    def text(self, name, content):
        (self.folder / name).write_text(content, encoding="utf-8", newline="")
        return self.folder / name

    def series(self, name, start, step="h", **columns):
        table = pd.DataFrame(columns)
        table.insert(0, "time", pd.date_range(start, periods=len(table), freq=step))
        table.to_csv(self.folder / name, index=False)
        return self.folder / name

    def segments(self):
        """a, b and c run east, with middles at 100, 300 and 500 m east and 55 m south."""
        lines = [shapely.LineString([(x - 25, 55), (x + 25, 55)]) for x in (100, 300, 500)]
        columns = {"segment": list("abc"), "EV": [1.0, 2, 3], "DTW": 100.0, "TWI": 8.0}
        return self.layer("segments.gpkg", lines, **columns)

    def run(self, tool, **arguments):
        """The tool's result, and its main output as a table."""
        output = self.folder / f"{tool}.gpkg"
        output.unlink(missing_ok=True)
        result = getattr(floodxai, tool)(output=output, jobs=1, **{"no_report": True} | arguments)
        return result, geopandas.read_file(output, layer=tool)

    def events(self, **arguments):
        return self.run("road_events", **{"segments": self.segments()} | arguments)


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


@pytest.fixture(scope="session")
def town(sample):
    return sample("roads")


@pytest.fixture(scope="session")
def history(town):
    return pd.read_csv(town / "road_events.csv")


@pytest.fixture(scope="session")
def trained(town, tmp_path_factory):
    """The result of training the default model on the sample."""
    model = tmp_path_factory.mktemp("roads") / "roads.fxai"
    table = town / "road_events.csv"
    return floodxai.train_road_model(table=table, model_output=model, folds=3, jobs=1)
