"""Maps and explains a simulated valley, which leaves a first map's kernels compiled on disk.

The plugin's set-up runs it in a scratch folder: ``python -m floodxai.app.warm_up``.
"""

import numpy as np
import rasterio

from floodxai.app.cli import main

_VALLEY = "sample/susceptibility"
_DEM = f"{_VALLEY}/dem.tif"
_SIMULATE = "sample-data --workflows susceptibility --output sample"
_MAP = (
    f"map-susceptibility --dem {_DEM} --inventory {_VALLEY}/floods.gpkg --samples 300 --folds 2 "
    "--output map.tif --model-output map.fxai"
)
_EXPLAIN = (
    f"explain-susceptibility --dem {_DEM} --trained-model map.fxai --step 8 --no-report "
    "--output why.tif"
)


def warm_up() -> int:
    """Return the exit status of the first command that fails, or 0."""
    if status := main(_SIMULATE.split()):
        return status
    # Most real DEMs are clipped or have voids, and nodata has kernels of its own.
    with rasterio.open(_DEM, "r+") as dem:
        elevation = dem.read(1)
        elevation[:4, :4] = elevation[20, 20] = np.nan if dem.nodata is None else dem.nodata
        dem.write(elevation, 1)
    return main(_MAP.split()) or main(_EXPLAIN.split())


if __name__ == "__main__":
    raise SystemExit(warm_up())
