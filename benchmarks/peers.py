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


def forest_map(stack_file: str, samples_file: str, output: str) -> None:
    """Train scikit-learn's default forest, then print the seconds that mapping with it takes."""
    import time

    import numpy as np
    import rasterio
    from sklearn.ensemble import RandomForestClassifier

    samples = np.load(samples_file)
    forest = RandomForestClassifier(100, n_jobs=-1, random_state=0).fit(samples["x"], samples["y"])
    start = time.perf_counter()
    with rasterio.open(stack_file) as stack:
        profile = stack.profile | {"count": 1}
        with rasterio.open(output, "w", **profile) as scores:
            for window in rasterio.windows.subdivide(
                rasterio.windows.Window(0, 0, stack.width, stack.height), 1024, 1024
            ):
                values = stack.read(list(samples["bands"]), window=window)
                valid = ~np.isnan(values).any(axis=0)
                score = np.full(valid.shape, np.nan, np.float32)
                if valid.any():
                    score[valid] = forest.predict_proba(values[:, valid].T)[:, 1]
                scores.write(score, 1, window=window)
    print(time.perf_counter() - start)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
