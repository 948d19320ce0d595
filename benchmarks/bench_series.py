"""Getting series in, beside the scripts that a hydrologist would otherwise write."""

import compileall
import gzip
import re
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import xarray as xr
from exactextract import exact_extract
from exactextract.raster import NumPyRasterSource

import floodxai
from benchmarks.landscapes import simulated_rain_grids
from benchmarks.support import Rows, compared, shared, side_by_side
from floodxai.io.tables import write_table


def _import(files: list[Path], folder: Path) -> Callable[[], object]:
    options = {"files": files, "output": folder / "series.parquet", "no_report": True}
    return partial(floodxai.import_series, **options)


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
    return [compared("20 Form 14 files", "an lxml script", *side_by_side(ours, with_lxml))]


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

    times = side_by_side(_import(folders, folder), with_pandas)
    return [compared("53 CAMELS-US catchments", "a pandas script", *times)]


_PANDAS_SCRIPT = """
import pathlib, sys
import pandas as pd
files, output = sorted(pathlib.Path(sys.argv[1]).iterdir()), sys.argv[2]
table = pd.concat(pd.read_csv(file, parse_dates=["date"]).assign(site=file.stem) for file in files)
(table.to_csv if output.endswith(".csv") else table.to_parquet)(output, index=False)
"""


def simulated_gauge_files(folder: Path, years: int, count: int = 300) -> Path:
    random, days = np.random.default_rng(0), pd.date_range("1980-01-01", periods=365 * years)
    folder.mkdir()
    for site in range(count):
        columns = {
            "precipitation": (random.gamma(0.8, 8, len(days)) * (random.random(len(days)) < 0.4)),
            "temperature": random.normal(8, 8, len(days)),
            "discharge": random.lognormal(1, 1, len(days)),
        }
        write_table(pd.DataFrame(columns).round(2).assign(date=days), folder / f"{site:08}.csv")
    return folder


def gauge_files(folder: Path) -> Rows:
    """Both as commands, so start-up counts. Ours also screens the values and writes its report."""

    def program(*words: object) -> Callable[[], object]:
        command = [sys.executable, *map(str, words)]
        return partial(subprocess.run, command, check=True, capture_output=True)

    # As an install does.
    compileall.compile_dir(Path(floodxai.__file__).parent, quiet=1)
    rows = []
    for years in (1, 40):
        files = simulated_gauge_files(folder / f"gauges_{years}", years)
        for ending in ("parquet", "csv"):
            theirs = program("-c", _PANDAS_SCRIPT, files, folder / f"theirs.{ending}")
            output = folder / f"ours.{ending}"
            ours = program("-m", "floodxai", "import-series", "--files", files, "--output", output)
            job = f"300 simulated gauge CSVs of {365 * years:,} days to .{ending}, with start-up"
            rows.append(compared(job, "a pandas script", *side_by_side(ours, theirs, rounds=2)))
    return rows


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
    ours = partial(floodxai.catchment_weather, **options, no_report=True)
    job = "671 catchments, 730 days of a simulated 0.25° grid"
    return [compared(job, "exactextract", *side_by_side(ours, with_exactextract))]


CASES = [form14, camels, gauge_files, grids]
