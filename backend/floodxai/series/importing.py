"""From files as agencies deliver them to one series table and one sites table."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from floodxai.io.paths import expand
from floodxai.io.staging import scratch_folder
from floodxai.io.tables import unique_rows
from floodxai.runtime import executor, feedback
from floodxai.runtime.errors import InputError
from floodxai.runtime.inputs import Input
from floodxai.runtime.words import some_of
from floodxai.series import ice
from floodxai.series.batches import in_batches, in_lots
from floodxai.series.formats import camels, plain, read_source
from floodxai.series.formats.delivery import ICE_SYMBOLS, Delivery
from floodxai.series.merging import Piece, gauges_of_points, merge
from floodxai.series.readings import tidy, with_mean_temperature
from floodxai.series.screening import check_water_balance, report_gaps
from floodxai.series.sources import Choices, opened
from floodxai.series.time import UTC_OFFSET, ZONED, Clock, is_midnight, to_daily
from floodxai.series.variables import EXTREMES, ICE_CODE, VARIABLES

_WEATHER = {"precipitation", "temperature", *EXTREMES}
_FLOW = {"discharge", "runoff", "level"}


@dataclass(frozen=True)
class Imported:
    """``gaps`` counts words, sentinels and impossible values by site; ``formats`` counts files.

    One of ``series`` and ``peaks`` may be empty.
    """

    series: pd.DataFrame
    peaks: pd.DataFrame
    sites: pd.DataFrame
    gaps: pd.DataFrame
    formats: Mapping[str, int]


class _File(NamedTuple):
    """A file's screened series, and the rest of its delivery. A batch is several files."""

    name: str
    delivery: Delivery
    pieces: list[Piece]
    gaps: list[pd.DataFrame]
    file_count: int = 1
    has_finer_steps: bool = False

    def sites_with(self, variables: set[str]) -> set[str]:
        return {
            site
            for piece, gaps in zip(self.pieces, self.gaps, strict=True)
            if variables & set(piece.series)
            for site in gaps.index
        }


def import_files(
    paths: Sequence[Input],
    choices: Choices,
    forcing: str = "daymet",
    prefer_first: bool = False,
    ice_meanings: Mapping[str, frozenset[str]] | None = None,
) -> Imported:
    found = expand(paths)
    with feedback.step("Reading the files", 0, 0.8):
        # Batches change the order of the files, and take each file for a site of its own.
        batched = {} if prefer_first or choices.site else _read_batches(found, choices)
        files = _read_all(found, batched, choices)
    _check_named_columns(files)
    formats = Counter(file.delivery.format for file in files for _ in range(file.file_count))
    described = [file.delivery.sites for file in sorted(files, key=lambda file: bool(file.pieces))]
    files = _weather_to_gauges(_one_product_per_site(files, forcing), described, choices.only_sites)
    peaks = _peaks(files, choices)
    pieces = [piece for file in files for piece in file.pieces]
    if not pieces and peaks.empty:
        raise InputError(
            "The files hold no series" + (" of the chosen sites." if choices.only_sites else ".")
        )
    if not pieces:
        sites = _sites(peaks["site"].unique(), described)
        return Imported(pd.DataFrame(), peaks, sites, pd.DataFrame(), formats)
    _warn_of_split_sites(files)
    gaps = pd.concat(gaps for file in files for gaps in file.gaps)
    gaps = gaps.groupby(level=0).sum().astype(int)
    report_gaps(gaps)
    series = _finished(merge(pieces, prefer_first), ice_meanings)
    has_values = not series.columns.intersection(list(VARIABLES)).empty
    if not has_values and any(file.has_finer_steps for file in files):
        feedback.warn("No day has enough readings for a daily value, so the times were kept.")
        return import_files(
            paths, replace(choices, keep_times=True), forcing, prefer_first, ice_meanings
        )
    if len(series.columns) == 2:
        raise InputError("The files hold dates, but no usable value.")
    sites = _sites(sorted({*gaps.index, *peaks["site"]}), described)
    if not choices.keep_times:
        _check_balance(series, sites, files)
    gaps = gaps.T.groupby(lambda variable_and_reason: variable_and_reason[1], sort=False).sum().T
    return Imported(series, peaks, sites, gaps, formats)


def _read_batches(found: Mapping[Input, bool], choices: Choices) -> dict[Input, _File]:
    """The batch of each file that is in one. What a batch refuses is left for its files to name."""

    def read(lot: Mapping[Path, bool]) -> dict[Input, _File]:
        batched: dict[Input, _File] = {}
        with suppress(InputError):
            for batch, delivery in in_batches(lot, choices):
                file = _screened(batch.cells.name, delivery, choices, Clock(), len(batch.files))
                batched |= dict.fromkeys(batch.files, file)
        return batched

    lots = executor.map_threads(read, in_lots(found))
    return {path: file for lot in lots for path, file in lot.items()}


def _read_all(
    found: Mapping[Input, bool], batched: Mapping[Input, _File], choices: Choices
) -> list[_File]:
    """Each is named by as much of its path as tells the files apart."""
    names, clock = Counter(path.name for path in found), Clock(choices.layout.zone)
    files = list({id(file): file for file in batched.values()}.values())
    passed_over = []
    with scratch_folder() as scratch:
        for done, path in enumerate((p for p in found if p not in batched), len(batched) + 1):
            with opened(path, found[path], choices, scratch) as source:
                delivery = read_source(source)
            if delivery:
                name = path.name if names[path.name] == 1 else str(path)
                files.append(_screened(name, delivery, choices, clock))
            else:
                source.pass_over(
                    "holds no series in a known format. A plain table must be CSV, xlsx or "
                    "Parquet; for grids, use catchment-weather."
                )
                passed_over.append(path.name)
            feedback.advance(done / len(found))
    feedback.drop("files", len(passed_over), f"neither series nor sites: {some_of(passed_over)}")
    return files


def _screened(
    name: str, delivery: Delivery, choices: Choices, clock: Clock, file_count: int = 1
) -> _File:
    file = _File(name, delivery._replace(readings=()), [], [], file_count)
    for readings in delivery.readings:
        if choices.only_sites and not delivery.is_point_weather:
            readings = readings.only(readings.rows["site"].isin(choices.only_sites))
        if readings.rows.empty:
            continue
        rows, gaps = tidy(readings, name, choices.layout, file_per_site=file_count > 1)
        if not choices.keep_times:
            finer, rows = rows, to_daily(rows)
            if UTC_OFFSET in finer and not (choices.layout.zone or finer[UTC_OFFSET].any()):
                feedback.warn(
                    "Times in UTC became days that begin at midnight UTC. For local days, as "
                    "agencies publish them, set time_zone."
                )
            file = file._replace(has_finer_steps=file.has_finer_steps or len(rows) < len(finer))
        elif UTC_OFFSET in rows or not is_midnight(rows["date"].to_numpy()).all():
            is_utc = UTC_OFFSET in rows and readings.states_zone
            clock.note(ZONED if is_utc else "local", name)
        file.pieces.append(Piece(rows.drop(columns=UTC_OFFSET, errors="ignore"), name))
        file.gaps.append(gaps)
    return file


def _check_named_columns(files: Sequence[_File]) -> None:
    """A column that the user named must be in one of the plain tables."""
    lacks = [file.delivery.lacks for file in files if file.delivery.lacks is not None]
    for key, message in lacks[0].items() if lacks else ():
        if all(key in lacking for lacking in lacks):
            raise InputError(message)


def _warn_of_split_sites(files: Sequence[_File]) -> None:
    tables = [file for file in files if file.delivery.format == plain.NAME]
    weather, flow = ({s for file in tables for s in file.sites_with(v)} for v in (_WEATHER, _FLOW))
    if weather and flow and not weather & flow:
        feedback.warn(
            f"Site {min(weather)} has only weather, and site {min(flow)} only the river. If they "
            "are one place, set site, or give their files the same name."
        )


def _finished(
    series: pd.DataFrame, ice_meanings: Mapping[str, frozenset[str]] | None
) -> pd.DataFrame:
    series = with_mean_temperature(series)
    if ICE_SYMBOLS in series:
        series[ICE_CODE] = ice.to_states(series[ICE_SYMBOLS], ice_meanings)
    return series.filter(["site", "date", *VARIABLES, ICE_CODE, ICE_SYMBOLS])


def _check_balance(series: pd.DataFrame, sites: pd.DataFrame, files: Sequence[_File]) -> None:
    """An agency's units are beyond doubt, so one odd catchment does not stop its whole data set."""
    areas = sites.set_index("site")["area_km2"].to_dict() if "area_km2" in sites else None
    try:
        check_water_balance(series, areas)
    except InputError as error:
        tables = (file for file in files if file.delivery.format == plain.NAME)
        in_doubt = {site for file in tables for site in file.sites_with(_WEATHER | _FLOW)}
        if in_doubt:
            check_water_balance(series[series["site"].isin(in_doubt)], areas)
        feedback.warn(str(error).partition(" Check the area")[0])


def _peaks(files: Sequence[_File], choices: Choices) -> pd.DataFrame:
    held = {file.name: file.delivery.peaks for file in files if file.delivery.peaks is not None}
    if not held:
        return pd.DataFrame(columns=["site", "date", "peak"])
    peaks = pd.concat(held.values(), ignore_index=True)
    if choices.only_sites:
        peaks = peaks[peaks["site"].isin(choices.only_sites)]
    # The RDB files and the API spell the codes of the same peak differently.
    peaks = peaks[~peaks.assign(peak=peaks["peak"].round(6)).duplicated(["site", "date", "peak"])]
    return unique_rows(peaks, ["site", "date"], some_of(list(held))).reset_index(drop=True)


def _one_product_per_site(files: Sequence[_File], first: str) -> list[_File]:
    order = [first, *camels.PRODUCTS]
    ranks = {
        file.name: (file.delivery.sites["site"].iloc[0], order.index(file.delivery.product))
        for file in files
        if file.delivery.product and file.delivery.sites is not None
    }
    best = dict(sorted(ranks.values(), reverse=True))
    spare = {name for name, (site, rank) in ranks.items() if rank > best[site]}
    feedback.drop("CAMELS forcing files", len(spare), "the site has a preferred product")
    return [file for file in files if file.name not in spare]


def _weather_to_gauges(
    files: list[_File], described: Sequence[pd.DataFrame | None], only_sites: Sequence[str]
) -> list[_File]:
    """Give each gauge without weather that of the nearest point, if one is within reach."""
    points = [file.delivery.sites for file in files if file.delivery.is_point_weather]
    if not points:
        return files
    gauges = [file for file in files if not file.delivery.is_point_weather]
    ids = {site for file in gauges for gaps in file.gaps for site in gaps.index}
    for rows in (piece.series for file in gauges for piece in file.pieces):
        ids -= set(rows["site"][rows.filter(list(_WEATHER)).notna().any(axis=1)].unique())
    served = gauges_of_points(pd.concat(points), _sites(sorted(ids), described))

    def moved(file: _File) -> _File:
        taken = file._replace(pieces=[], gaps=[])
        for piece, gaps in zip(file.pieces, file.gaps, strict=True):
            point = gaps.index[0]
            for site in served.get(point, [point]):
                if not only_sites or site in only_sites:
                    taken.pieces.append(piece._replace(series=piece.series.assign(site=site)))
                    taken.gaps.append(gaps.set_axis([site]))
        return taken

    return [moved(file) if file.delivery.is_point_weather else file for file in files]


def _sites(ids: Sequence[str], described: Sequence[pd.DataFrame | None]) -> pd.DataFrame:
    """What the files say about each site; lists of sites have the first word."""
    wanted = pd.Index(ids, dtype="str", name="site")
    tables = [table for table in described if table is not None and len(table)]
    if not tables:
        return wanted.to_frame(index=False)
    # Matching ids needs no geometry, but its module does.
    from floodxai.series.sites import match_ids

    rows = pd.concat(tables, ignore_index=True).dropna(subset="site")
    listed = pd.Index(rows["site"].unique(), dtype="str")
    position = pd.Series(match_ids(listed, wanted), listed)[rows["site"]].to_numpy()
    sites = rows.drop(columns="site").groupby(position).first().reindex(range(len(wanted)))
    return sites.set_axis(wanted).dropna(axis=1, how="all").infer_objects().reset_index()
