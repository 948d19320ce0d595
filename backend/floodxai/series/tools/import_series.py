from pathlib import Path
from typing import Any, Literal, NamedTuple

import pandas as pd

from floodxai.io.outputs import TableOutput
from floodxai.io.styles import Categories
from floodxai.runtime import feedback
from floodxai.runtime import parameters as declare
from floodxai.runtime.errors import InputError
from floodxai.runtime.inputs import Input
from floodxai.runtime.result import Result, Section, Table
from floodxai.runtime.tool import tool
from floodxai.runtime.words import listed
from floodxai.series import ice, summary
from floodxai.series.importing import Imported, import_files
from floodxai.series.options import column_names
from floodxai.series.rain_logs import Totals
from floodxai.series.readings import Layout
from floodxai.series.sources import Choices
from floodxai.series.table_order import as_text
from floodxai.series.time import Stamp, parse_zone
from floodxai.series.variables import VARIABLES


def _column(name: str) -> Any:
    help = f"For plain tables: the column with the {name}, if it has another name."
    return declare.option(f"{name.capitalize()} column", help, None)


def _unit(name: str, examples: str) -> Any:
    help = f"For plain tables, if not {VARIABLES[name].unit}: {examples}."
    return declare.option(f"Unit of {name}", help, None)


class Parameters(declare.Reported):
    files: list[Input] = declare.file(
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
    ice_codes: Input | None = declare.table(
        "Ice codes",
        f"Your own meanings, as columns code and state ({', '.join(ice.STATES)}, or empty).",
        None,
        advanced=True,
    )
    site_column: str | None = _column("site")
    date_column: str | None = _column("date")
    precipitation_column: str | None = _column("precipitation")
    temperature_column: str | None = _column("temperature")
    minimum_temperature_column: str | None = _column("minimum temperature")
    maximum_temperature_column: str | None = _column("maximum temperature")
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
    jobs: int | None = declare.jobs()
    output: Path = declare.table_output(
        "Series", "A row per site and date; or annual peaks, if the files hold nothing else."
    )
    sites_output: Path | None = declare.table_output(
        "Sites", "What the files say about each site, and the counts of its values and gaps.", None
    )
    # A dialog fills in the outputs in front, and this one is refused where there are no peaks.
    peaks_output: Path | None = declare.table_output(
        "Annual peaks",
        "The USGS's annual peaks: site, date, peak in m³/s, and their codes.",
        None,
        advanced=True,
    )


@tool(
    "Import series",
    group="Series",
    tags=["grdc", "usgs", "camels", "caravan", "mopex", "hydat", "power", "gmvo", "gauge"],
    results={"sites": "Number of sites", "rows": "Number of rows"},
)
def import_series(p: Parameters) -> Result:
    """Reads files as agencies deliver them into one series table, and converts their units.

    It knows the USGS's Water Data API, RDB, JSON and annual peaks, the Water Survey of Canada,
    GRDC, CAMELS-US, -GB, -DE, -CH and -FR, Caravan, MOPEX, NASA POWER, Open-Meteo, NOAA water
    levels, AIS GMVO Form 14, and plain tables. Sentinels, words such as Ice and impossible values
    become gaps, which are counted per site. Ice symbols become the states stable ice, breakup, jam,
    frozen and dry.

    Source:
        Each agency's own files; docs/series.md lists the formats.

    Example:
        >>> import floodxai
        >>> series = floodxai.import_series(files="sample/peaks/series.csv").table
        >>> list(series)[:3]
        ['site', 'date', 'precipitation']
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
    imported = import_files(p.files, choices, p.forcing, p.prefer_first, meanings)
    _check_peaks(imported, is_wanted=bool(p.peaks_output))
    main = imported.peaks if imported.series.empty else imported.series
    found = _of_peaks(main) if imported.series.empty else _of_series(imported)
    formats = [{"format": name, "files": count} for name, count in imported.formats.items()]
    sites = imported.sites.join(found.per_site, on="site")
    style = Categories([(None, "#0072b2", "Site")], "site")
    return Result(
        found.finding,
        {
            "sites": len(found.per_site),
            "rows": len(main),
            "formats": dict(imported.formats),
            "per_site": found.per_site.to_dict("index"),
        },
        [
            *found.sections,
            Section("The files", [Table("The formats that were recognised.", formats)]),
        ],
        tables={
            "output": TableOutput(main.assign(site=as_text(main["site"]))),
            "sites_output": TableOutput(lambda: _with_points(sites), style),
            "peaks_output": TableOutput(imported.peaks),
        },
        methods=_methods(p, imported),
    )


def _methods(p: Parameters, imported: Imported) -> str:
    formats = [f"{name} ({count:,})" for name, count in imported.formats.items()]
    text = f"The records were read from files in these formats: {listed(formats)}."
    if imported.series.empty:
        return f"{text} Annual peaks were converted to m³/s."
    text += f" {summary.in_words(imported.series)}"
    if not p.keep_times:
        clock = f"in {p.time_zone}" if p.time_zone else "on the clock of their file"
        text += (
            f" Where finer steps were made into days, those began at midnight {clock}; a mean "
            "needed half of its day, and a total all of it."
        )
    if p.prefer_first:
        text += " Where files disagreed, the first was taken."
    return (
        f"{text} Codes for missing data, words and impossible values were made gaps "
        f"({imported.gaps.to_numpy().sum():,.0f} in all), and no gap was filled."
    )


class _Summary(NamedTuple):
    finding: str
    per_site: pd.DataFrame
    sections: list[Section]


def _check_peaks(imported: Imported, is_wanted: bool) -> None:
    if imported.peaks.empty:
        if is_wanted:
            raise InputError("The files hold no annual peaks of the USGS. Leave peaks_output out.")
    elif not is_wanted and not imported.series.empty:
        feedback.warn("The files also hold annual peaks. Set peaks_output to keep them.")
    elif count := (~imported.peaks["systematic"]).sum():
        feedback.warn(
            "Historic and opportunistic peaks, and dam failures, are no fair sample of the years. "
            f"The column systematic is false for the {count:,} that there are."
        )


def _of_series(imported: Imported) -> _Summary:
    per_site = summary.summarise(imported.series).join(imported.gaps)
    finding = f"Imported {summary.describe(imported.series, per_site)}."
    if gaps := imported.gaps.to_numpy().sum():
        finding += f" Sentinels, words and impossible values that became gaps: {gaps:,}."
    return _Summary(finding, per_site, summary.sections(imported.series, per_site))


def _of_peaks(peaks: pd.DataFrame) -> _Summary:
    per_site = peaks.groupby("site").agg(
        first_year=("water_year", "min"), last_year=("water_year", "max"), peaks=("peak", "size")
    )
    finding = (
        f"Imported {len(peaks):,} annual peaks in m³/s, of the water years "
        f"{peaks['water_year'].min()} to {peaks['water_year'].max()}. They are not a daily series."
    )
    records = Table("Each site's record.", summary.as_rows(per_site))
    return _Summary(finding, per_site, [Section("The peaks", [records])])


def _with_points(sites: pd.DataFrame) -> pd.DataFrame:
    # Loading GeoPandas takes longer than most runs of this tool.
    from floodxai.series.sites import with_points

    return with_points(sites, "the files")
