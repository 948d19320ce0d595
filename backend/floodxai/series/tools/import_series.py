from pathlib import Path
from typing import Any, Literal

from floodxai.io.styles import Categories
from floodxai.io.tables import write_table
from floodxai.runtime import feedback
from floodxai.runtime import parameters as declare
from floodxai.runtime.result import Result, Section, Table
from floodxai.runtime.tool import tool
from floodxai.series import ice, summary
from floodxai.series.formats.delivery import Choices
from floodxai.series.importing import import_files
from floodxai.series.rain_logs import Totals
from floodxai.series.readings import Layout
from floodxai.series.sites import with_points
from floodxai.series.table import column_names
from floodxai.series.time import Stamp, parse_zone
from floodxai.series.variables import VARIABLES


def _column(name: str) -> Any:
    help = f"For plain tables: the column with the {name}, if it has another name."
    return declare.option(f"{name.capitalize()} column", help, None)


def _unit(name: str, examples: str) -> Any:
    help = f"For plain tables, if not {VARIABLES[name].unit}: {examples}."
    return declare.option(f"Unit of {name}", help, None)


class Parameters(declare.Reported):
    files: list[Path] = declare.file(
        "Files or folders", "Series in any mix of formats, and lists of sites. Files may be .gz."
    )
    site: str | None = declare.option(
        "Site",
        "The id for files that hold none. By default, the file's name.",
        None,
        advanced=False,
    )
    only_sites: list[str] = declare.option("Only these sites", "By default, all.", [])
    keep_times: bool = declare.option(
        "Keep times of day", "Keep steps finer than a day, instead of making daily values.", False
    )
    prefer_first: bool = declare.option(
        "Prefer the first file", "Where files disagree, take the first instead of stopping.", False
    )
    forcing: Literal["daymet", "maurer", "maurer_extended", "nldas", "nldas_extended"] = (
        declare.option(
            "CAMELS-US forcing", "The product to take where there are several.", "daymet"
        )
    )
    ice_codes: Path | None = declare.table(
        "Ice codes",
        f"Your own meanings, as columns code and state ({', '.join(ice.STATES)}, or empty).",
        None,
        advanced=True,
    )
    site_column: str | None = _column("site")
    date_column: str | None = _column("date")
    precipitation_column: str | None = _column("precipitation")
    temperature_column: str | None = _column("temperature")
    radiation_column: str | None = _column("radiation")
    discharge_column: str | None = _column("discharge")
    runoff_column: str | None = _column("runoff")
    level_column: str | None = _column("level")
    ice_code_column: str | None = _column("ice code")
    precipitation_unit: str | None = _unit("precipitation", "0.1mm, cm, m, in, mm/h, kg/m2/s")
    temperature_unit: str | None = _unit("temperature", "K, F, 0.1C")
    radiation_unit: str | None = _unit("radiation", "W/m2, kWh/m2, J/m2")
    discharge_unit: str | None = _unit("discharge", "cfs, l/s, megalitres/d")
    runoff_unit: str | None = _unit("runoff", "mm/h, m/d, in/d")
    level_unit: str | None = _unit("level", "mm, m, ft")
    time_zone: str | None = declare.option(
        "Time zone",
        "Where days begin, and the zone of times that state none: America/New_York, or UTC-5.",
        None,
    )
    precipitation_stamp: Stamp = declare.option(
        "Stamp of precipitation",
        "Whether a time ends or starts the step of its amount. A date always covers its day.",
        "end",
    )
    precipitation_totals: Totals = declare.option(
        "Precipitation totals",
        "Whether each value is the amount of its step or a running total. auto obeys the header.",
        "auto",
    )
    missing_values: list[float] = declare.option(
        "Missing values",
        "For plain tables: numbers that mean a gap, besides -999 and its like.",
        [],
    )
    output: Path = declare.table_output("Series", "A row per site and date.")
    sites_output: Path | None = declare.table_output(
        "Sites", "What the files say about each site, and the counts of its values and gaps.", None
    )


@tool(
    "Import series",
    group="Series",
    tags=["grdc", "usgs", "camels", "caravan", "mopex", "hydat", "power", "gmvo", "gauge"],
    results={"sites": "Number of sites", "rows": "Number of rows"},
)
def import_series(p: Parameters) -> Result:
    """Reads files as agencies deliver them into one series table, and converts their units.

    It knows GRDC, USGS RDB and JSON, CAMELS-US and -GB, Caravan CSV and NetCDF, MOPEX, HYDAT CSV
    and SQLite, NASA POWER, AIS GMVO Form 14, and plain tables. Sentinels, words such as Ice and
    impossible values become gaps, which are counted per site. Ice symbols become the states stable
    ice, breakup, jam, frozen and dry.
    """
    units = {name: unit for name in VARIABLES if (unit := getattr(p, f"{name}_unit"))}
    layout = Layout(
        columns=column_names(p),
        units=units,
        missing_values=p.missing_values,
        zone=parse_zone(p.time_zone),
        stamp=p.precipitation_stamp,
        totals=p.precipitation_totals,
    )
    choices = Choices(p.site, p.only_sites, p.keep_times, layout)
    meanings = ice.read_meanings(p.ice_codes) if p.ice_codes else None
    with feedback.step("", 0, 0.7):
        imported = import_files(p.files, choices, p.forcing, p.prefer_first, meanings)
    per_site = summary.summarise(imported.series).join(imported.gaps)
    with feedback.step("Writing the table", 0.7, 1):
        write_table(imported.series, p.output)
        if p.sites_output:
            sites = with_points(imported.sites.join(per_site, on="site"), "the files")
            write_table(sites, p.sites_output, Categories([(None, "#0072b2", "Site")], "site"))
    formats = [{"format": name, "files": count} for name, count in imported.formats.items()]
    gaps = imported.gaps.to_numpy().sum()
    return Result(
        f"Imported {summary.describe(imported.series, per_site)}."
        + (f" Sentinels, words and impossible values that became gaps: {gaps:,}." if gaps else ""),
        {
            "sites": len(per_site),
            "rows": len(imported.series),
            "formats": imported.formats,
            "per_site": per_site.to_dict("index"),
        },
        [
            *summary.sections(imported.series, per_site),
            Section("The files", [Table("The formats that were recognised.", formats)]),
        ],
    )
