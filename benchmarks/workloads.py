"""A chain of jobs for every tool, on inputs of a usual size times ``scale``.

Each function writes its inputs, and gives (input in words, tool, arguments) in the order to run.
"""

from pathlib import Path
from typing import Any

import geopandas
import numpy as np
import pandas as pd
import shapely

import floodxai
from benchmarks.landscapes import fractal_dem, simulated_floods, simulated_rain_grids
from benchmarks.support import shared
from benchmarks.validate_frequency import uk_peaks, uk_sites
from floodxai.io.rasters import create_raster, open_raster
from floodxai.samples import roads as road_sample
from floodxai.samples.mechanisms import BASINS, simulate
from floodxai.terrain.flow import route
from floodxai.terrain.reading import read_dem

Jobs = list[tuple[str, str, dict[str, Any]]]


def getting_started(folder: Path, scale: int) -> Jobs:
    jobs: Jobs = [("", "doctor", {}), ("five workflows", "sample_data", {"output": folder})]
    return jobs if scale == 1 else []


def susceptibility(folder: Path, scale: int) -> Jobs:
    dem = fractal_dem(folder / "dem.tif", round(1000 * scale**0.5))
    floods, grid = simulated_floods(dem, folder / "floods.tif"), open_raster(dem, "DEM").grid
    west, south, east, north = grid.bounds
    x, y = np.meshgrid(np.arange(west, east, 2000), np.arange(south, north, 2000))
    zones = shapely.box(x, y, x + 2000, y + 2000).ravel()
    geopandas.GeoSeries(zones, crs=grid.crs.to_wkt()).to_file(folder / "zones.gpkg")
    wet, random = open_raster(floods, "floods").read()[0], np.random.default_rng(0)
    x, y = np.random.default_rng(1).uniform((west, south), (east, north), (100_000 * scale, 2)).T
    footprints = geopandas.GeoSeries(shapely.box(x, y, x + 15, y + 12), crs=grid.crs.to_wkt())
    footprints.to_file(folder / "buildings.gpkg")
    images = {"before": -0.4 + 0 * wet, "after": -0.4 + 0.8 * wet}
    for name, index in images.items():
        with create_raster(folder / f"{name}.tif", grid, {"green": "", "nir": ""}) as raster:
            blurred = index + random.normal(0, 0.05, wet.shape)
            raster.write(np.stack([1 + blurred, 1 - blurred]) / 10)
    area, model = {"dem": dem, "inventory": floods}, folder / "model.fxai"
    trained = {"dem": dem, "trained_model": model}
    jobs = {
        "terrain_factors": {"dem": dem, "output": folder / "factors.tif"},
        "map_susceptibility": area | {"output": folder / "map.tif", "model_output": model},
        "apply_susceptibility": trained | {"output": folder / "applied.tif"},
        "explain_susceptibility": trained | {"output": folder / "why.tif"},
        "screen_factors": area | {"output": folder / "screening.csv"},
        "compare_learners": area
        | {"learners": ["catboost", "svm"], "output": folder / "learners.csv"},
        "susceptibility_hotspots": {
            "susceptibility": folder / "map.tif",
            "zones": folder / "zones.gpkg",
            "output": folder / "hot.gpkg",
        },
        "flood_exposure": {
            "susceptibility": folder / "map.tif",
            "assets": folder / "buildings.gpkg",
            "zones": folder / "zones.gpkg",
            "output": folder / "exposed.gpkg",
        },
        "flood_extent": {name: [folder / f"{name}.tif"] for name in images}
        | {"output": folder / "extent.gpkg"},
    }
    return [(f"{scale} million cells", tool, job) for tool, job in jobs.items()]


def roads(folder: Path, scale: int) -> Jobs:
    road_sample.write(folder, 202, scale**0.5)
    count = len(geopandas.read_file(folder / "segments.gpkg", layer="segments"))
    cut, events, model = (folder / name for name in ("cut.gpkg", "events.gpkg", "model.fxai"))
    history = {
        "rain": [folder / "rain.csv"],
        "gauges": folder / "gauges.csv",
        "tide": [folder / "tide.csv"],
        "depth_rasters": sorted((folder / "depths").glob("*.tif")),
    }
    tonight = {name: [folder / f"forecast_{name}.csv"] for name in ("rain", "tide")}
    lines, night = {"roads": folder / "roads.gpkg", "dem": folder / "dem.tif"}, folder / "t.gpkg"
    segments, past = f"{count:,} segments", f"{count:,} segments, 30 events"
    mapping = {"trained_model": model, "table": night, "output": folder / "map.gpkg"}
    return [
        (segments, "segment_roads", lines | {"output": cut}),
        (past, "road_events", history | {"segments": cut, "output": events}),
        (past, "train_road_model", {"table": events, "model_output": model}),
        (f"{segments}, tonight", "road_events", tonight | {"segments": cut, "output": night}),
        (f"{segments}, tonight", "attribute_roads", mapping),
        (f"{segments}, tonight", "forecast_roads", tonight | lines | {"output": folder / "f.gpkg"}),
    ]


def series(folder: Path, scale: int) -> Jobs:
    _mopex(15 * scale).to_csv(folder / "gauges.csv", index=False)
    grids = {
        "grids": [simulated_rain_grids(folder / "rain.nc", 365 * scale)],
        "catchments": shared("camels_us/shapes/camels_basin_shapes.shp"),
    }
    table, output = {"files": [folder / "gauges.csv"]}, {"output": folder / "series.parquet"}
    return [
        (
            f"{15 * scale} gauges as CSV",
            "import_series",
            table | output,
        ),
        (f"671 catchments, {365 * scale:,} days", "catchment_weather", grids | output),
    ]


def catchments(folder: Path, count: int) -> dict[str, Any]:
    """The inputs of flood-mechanisms: simulated catchments of 44 years."""
    random, kinds = np.random.default_rng(0), list(BASINS.values())
    made = [simulate(str(n), kinds[n % 2 * 2], 44, random)[0] for n in range(count)]
    pd.concat(made).to_parquet(folder / "series.parquet")
    places = {"latitude": random.uniform(40, 60, count), "longitude": -30 - np.arange(count) / 10}
    pd.DataFrame({"site": range(count), **places}).to_csv(folder / "sites.csv", index=False)
    return {"series": folder / "series.parquet", "sites": folder / "sites.csv"}


def mechanisms(folder: Path, scale: int) -> Jobs:
    """The floods of two catchments, repeated with noise, stand for those of a large study."""
    events, count, random = folder / "events.parquet", 100 * scale, np.random.default_rng(0)
    outputs = {"output": folder / "sites.gpkg", "events": events}
    networks = folder / "networks.fxai"
    floodxai.flood_mechanisms(
        **catchments(folder, 2), **outputs, networks_output=networks, no_report=True
    )
    chosen = {"trained_model": networks, "series": folder / "series.parquet", "date": "2020-05-01"}
    own = pd.read_parquet(events).drop(columns="geometry")
    years = own[own["site"] == "0"]
    many = own.sample(count * len(years), replace=True, random_state=0).assign(
        site=np.arange(count).repeat(len(years)).astype(str),
        latitude=random.uniform(40, 60, count).repeat(len(years)),
        longitude=random.uniform(-40, -20, count).repeat(len(years)),
        **{name: np.tile(years[name], count) for name in ("date", "year")},
    )
    many["why_precipitation_recent"] *= random.lognormal(0, 0.2, len(many))
    many.to_parquet(folder / "many.parquet")
    study = {"events": folder / "many.parquet", "output": folder / "many.gpkg"}
    return [
        (f"{2 * scale} catchments", "flood_mechanisms", catchments(folder, 2 * scale) | outputs),
        ("2 catchments", "explain_flood", chosen | {"output": folder / "flood.gpkg"}),
        (f"{count:,} catchments", "cluster_mechanisms", study),
        (f"{count:,} catchments", "mechanism_trends", study),
    ]


def peaks(folder: Path, scale: int) -> Jobs:
    file = fractal_dem(folder / "dem.tif", round(1000 * scale**0.5))
    dem = read_dem(file)
    rivers = np.flatnonzero(route(dem).upstream_area_km2() > 20)
    cells = np.random.default_rng(0).choice(rivers, 15 * scale, replace=False)
    points = shapely.points(*dem.grid.centres(*np.divmod(cells, dem.grid.width)))
    outlets = geopandas.GeoDataFrame({"site": cells}, geometry=points, crs=dem.grid.crs.to_wkt())
    outlets.to_file(folder / "outlets.gpkg")
    _mopex(15 * scale).to_parquet(folder / "series.parquet")
    table, model, basins = folder / "events.gpkg", folder / "model.fxai", f"{15 * scale} basins"
    terrain = {"dem": file, "outlets": folder / "outlets.gpkg", "output": folder / "basins.gpkg"}
    records = {"series": folder / "series.parquet", "sites": shared("mopex/sites.csv")}
    trained = {"trained_model": model, "table": table, "output": folder / "peaks.gpkg"}
    return [
        (f"{basins}, {scale} million cells", "basin_descriptors", terrain),
        (basins, "flood_events", records | {"output": table}),
        (basins, "train_peak_model", {"table": table, "model_output": model}),
        (basins, "predict_peaks", trained),
    ]


def frequency(folder: Path, scale: int) -> Jobs:
    sites = uk_sites()[:: 10 // scale]
    sites.to_file(folder / "sites.gpkg")
    maxima = pd.read_csv(uk_peaks(), dtype={"site": str})
    maxima[maxima["site"].isin(sites["site"])].to_csv(folder / "peaks.csv", index=False)
    given = {"peaks": folder / "peaks.csv", "sites": folder / "sites.gpkg"}
    model, output = folder / "model.fxai", {"output": folder / "curves.gpkg"}
    jobs = {
        "flood_frequency": given | output,
        "train_frequency_model": given | {"model_output": model},
        "predict_frequency": output | {"trained_model": model, "sites": given["sites"]},
    }
    return [(f"{len(sites)} gauges", tool, job) for tool, job in jobs.items()]


def onset(folder: Path, scale: int) -> Jobs:
    """Each copy of the sample's gauges has a seed of its own."""
    copies = []
    for seed in range(scale):
        floodxai.sample_data(output=folder, workflows=["onset"], seed=seed)
        rows = pd.read_csv(folder / "onset/series.csv", dtype={"site": str})
        copies.append(rows.assign(site=f"{seed}_" + rows["site"]))
    pd.concat(copies).to_parquet(folder / "series.parquet")
    given, model = {"series": folder / "series.parquet"}, folder / "model.fxai"
    output = {"output": folder / "out.gpkg"}
    jobs = {
        "onset_table": given | output,
        "train_onset_model": given | {"model_output": model},
        "forecast_onset": given | output | {"trained_model": model, "issue_date": "2024-04-15"},
    }
    return [(f"{8 * scale} gauges", tool, job) for tool, job in jobs.items()]


def _mopex(count: int) -> pd.DataFrame:
    days = pd.read_parquet(shared("mopex/daily.parquet"))
    sites = days["site"].unique()
    return days[days["site"].isin(sites[:: len(sites) // count])]
