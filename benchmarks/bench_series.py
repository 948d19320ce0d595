"""Getting series in, beside the scripts that a hydrologist would otherwise write."""

import gzip
import re
from pathlib import Path
from typing import Any

import geopandas
import pandas as pd
import xarray as xr
from exactextract import exact_extract
from exactextract.raster import NumPyRasterSource

import floodxai
from benchmarks.landscapes import simulated_rain_grids
from benchmarks.support import seconds, shared

Rows = list[dict[str, Any]]


def _compared(job: str, other: str, theirs: float, ours: float) -> dict[str, Any]:
    return {"job": job, "against": other, "their s": theirs, "our s": ours, "ratio": theirs / ours}


def _import(files: list[Path], folder: Path) -> float:
    options = {"files": files, "output": folder / "series.parquet", "no_report": True}
    return seconds(lambda: floodxai.import_series(**options), repeats=2)


def form14(folder: Path) -> Rows:
    import lxml.html

    def with_lxml() -> None:
        rows = []
        for file in sorted(shared("gmvo_tunguska/form14").iterdir()):
            content = (
                gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
            )
            page = lxml.html.fromstring(content.decode("utf-8-sig"))
            for table in page.xpath('//table[@class="table"]'):
                site, year = (table.xpath(f'string(.//p[@id="{k}"])') for k in ("kod_hpr", "year"))
                for day, row in enumerate(table.getnext().xpath(".//tr")[2:33], 1):
                    for month, cell in enumerate(row.xpath("td")[1:], 1):
                        level = re.search(r"-?\d+", text := cell.text_content())
                        rows.append((site, year, month, day, level and int(level[0]), text))
        series = pd.DataFrame(rows, columns=["site", "year", "month", "day", "level", "cell"])
        series["date"] = pd.to_datetime(series[["year", "month", "day"]], errors="coerce")
        series.dropna(subset="date").to_parquet(folder / "theirs.parquet")

    ours = _import([shared("gmvo_tunguska/form14")], folder)
    return [_compared("20 Form 14 files", "an lxml script", seconds(with_lxml, 2), ours)]


def camels(folder: Path) -> Rows:
    folders = [shared("camels_us/basin_mean_forcing"), shared("camels_us/usgs_streamflow")]

    def with_pandas() -> None:
        parts = []
        flows = {file.name[:8]: file for file in folders[1].rglob("*.txt*")}
        for file in folders[0].rglob("*.txt*"):
            tables = (
                pd.read_csv(file, sep=r"\s+", skiprows=3).rename(columns=str.lower),
                pd.read_csv(
                    flows[file.name[:8]],
                    sep=r"\s+",
                    names=["id", "year", "mnth", "day", "q", "flag"],
                ),
            )
            for t in tables:
                t.index = pd.to_datetime({"year": t["year"], "month": t["mnth"], "day": t["day"]})
            discharge = tables[1]["q"].where(tables[1]["q"] >= 0) * 0.3048**3
            parts.append(tables[0].iloc[:, 4:].assign(site=file.name[:8], discharge=discharge))
        pd.concat(parts).to_parquet(folder / "theirs.parquet")

    theirs = seconds(with_pandas, 2)
    return [
        _compared("53 CAMELS-US catchments", "a pandas script", theirs, _import(folders, folder))
    ]


def grids(folder: Path) -> Rows:
    outlines, rain = (
        shared("camels_us/shapes/camels_basin_shapes.shp"),
        simulated_rain_grids(folder / "rain.nc", 730),
    )

    def with_exactextract() -> None:
        days = xr.load_dataset(rain)["pr"].to_numpy()
        bands = [
            NumPyRasterSource(day, -125, 24, -66, 50, name=f"d{i}") for i, day in enumerate(days)
        ]
        exact_extract(bands, geopandas.read_file(outlines), "mean", output="pandas")

    options = {"grids": rain, "catchments": outlines, "output": folder / "s.parquet"}
    ours = seconds(lambda: floodxai.catchment_weather(**options, no_report=True), 2)
    job = "671 catchments, 730 days of a simulated 0.25° grid"
    return [_compared(job, "exactextract", seconds(with_exactextract), ours)]


CASES = [form14, camels, grids]
