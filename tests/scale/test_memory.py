import pytest
import rasterio
from affine import Affine

import floodxai
from floodxai import InputError
from floodxai.runtime import memory


@pytest.mark.parametrize(
    ("side", "message"),
    [(40_000, "needs 32.0 GB of memory, and this machine has 8.0 GB"), (50_000, "the limit is")],
)
def test_a_dem_that_cannot_fit_is_refused_before_anything_is_read(
    tmp_path, monkeypatch, side, message
):
    monkeypatch.setattr(memory, "total_bytes", lambda: 8e9)
    place = {"crs": "EPSG:32631", "transform": Affine(10, 0, 0, 0, -10, 5e6)}
    empty = {"count": 1, "dtype": "float32", "tiled": True, "sparse_ok": True}
    rasterio.open(tmp_path / "dem.tif", "w", width=side, height=side, **place, **empty).close()
    (tmp_path / "unreadable.gpkg").write_text("no layer")
    with pytest.raises(InputError, match=message):
        floodxai.map_susceptibility(
            dem=tmp_path / "dem.tif",
            inventory=tmp_path / "unreadable.gpkg",
            output=tmp_path / "m.tif",
        )
