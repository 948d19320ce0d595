"""What users would run without Flood XAI, as whole scripts: python -m benchmarks.peers NAME ..."""

import sys
from pathlib import Path


def whitebox_factors(dem_file: str, folder: str) -> None:
    """The factors that Whitebox Workflows shares with terrain-factors, each to a GeoTIFF.

    Its depth to water is left out, because that needs streams as a vector layer.
    """
    from whitebox_workflows import WbEnvironment

    wbe = WbEnvironment()
    wbe.verbose = False

    def save(name: str, raster: object) -> None:
        wbe.write_raster(
            raster, str(Path(folder, f"{name}.tif")), remove_after_write=name != "slope"
        )

    dem = wbe.read_raster(dem_file)
    slope = wbe.slope(dem)
    save("slope", slope)
    save("aspect", wbe.aspect(dem))
    save("curvature", wbe.total_curvature(dem))
    save("convergence", wbe.convergence_index(dem))
    save("tpi", wbe.difference_from_mean_elevation(dem, 3, 3))
    save("tri", wbe.ruggedness_index(dem))
    routing, indices = wbe.hydrology.flow_routing, wbe.hydrology.hydrologic_indices
    filled = wbe.hydrology.depressions_storage.fill_depressions(dem=dem)
    pointer = routing.d8_pointer(dem=filled)
    area = routing.d8_flow_accum(input=pointer, out_type="sca", input_is_pointer=True)
    save("spi", indices.relative_stream_power_index(sca=area, slope=slope))
    save("sti", indices.sediment_transport_index(sca=area, slope=slope))
    save("twi", indices.wetness_index(sca=area, slope=slope))
    streams = wbe.streams.network_extraction.extract_streams(
        flow_accumulation=area, threshold=1e6 / 30, zero_background=True
    )
    save("river_distance", wbe.raster.distance_cost.euclidean_distance(input=streams))
    save("hand", indices.elevation_above_stream(dem=filled, streams=streams))


def topotoolbox_factors(dem_file: str, folder: str) -> None:
    """The factors that TopoToolbox gives at once or by one formula, each to a GeoTIFF."""
    import numpy as np
    import topotoolbox

    dem = topotoolbox.read_tif(dem_file)

    def save(name: str, values: object) -> None:
        grid = dem.duplicate_with_new_data(np.asarray(values, np.float32))
        topotoolbox.write_tif(grid, str(Path(folder, f"{name}.tif")))

    slope = np.asarray(dem.gradient8())
    save("slope", np.degrees(np.arctan(slope)))
    save("aspect", dem.aspect())
    save("curvature", dem.curvature())
    save("tpi", dem.z - dem.filter("mean", 3).z)
    flow = topotoolbox.FlowObject(dem)
    area = np.asarray(flow.flow_accumulation()) * dem.cellsize
    save("spi", area * slope)
    save("twi", np.log(area / np.maximum(slope, 1e-4)))
    streams = topotoolbox.StreamObject(flow, stream_pixels=area * dem.cellsize >= 1e6)
    save("hand", flow.vertdistance2stream(streams, dem))


def catboost_map(
    stack_file: str | Path, trees_file: str | Path, prior_file: str | Path, output: str | Path
) -> None:
    """The score of each cell, from CatBoost's trees and a curve for some of the factors."""
    import catboost
    import numpy as np
    import rasterio
    from rasterio.windows import Window, subdivide

    trees = catboost.CatBoost().load_model(str(trees_file), format="json")
    prior = dict(np.load(prior_file))
    curves = list(zip(prior["features"], prior["knots"], prior["values"], strict=True))
    with rasterio.open(stack_file, num_threads="all_cpus") as stack:
        bands = [stack.descriptions.index(name) + 1 for name in prior["names"]]
        profile = stack.profile | {"count": 1, "zlevel": 1, "num_threads": "all_cpus"}
        with rasterio.open(output, "w", **profile) as scores:
            for window in subdivide(Window(0, 0, stack.width, stack.height), 512, 512):
                values = stack.read(bands, window=window)
                valid = ~np.isnan(values).any(axis=0)
                score = np.full(valid.shape, np.nan, np.float32)
                if valid.any():
                    # CatBoost reads a column after another fastest.
                    x = values.reshape(len(bands), -1).compress(valid.ravel(), axis=1)
                    terrain = prior["constant"] + sum(np.interp(x[i], *line) for i, *line in curves)
                    log_odds = prior["shares"] @ [terrain, trees.predict(x.T, "RawFormulaVal")]
                    score[valid] = 1 / (1 + np.exp(-log_odds))
                scores.write(score, 1, window=window)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
