"""Turns an inventory of points, polygons or a raster into a label for every cell."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from floodxai.io.burning import burn
from floodxai.io.cells import blank_missing_words, name_words
from floodxai.io.grid import Grid
from floodxai.io.missing import NEGATIVE_FILL_VALUES
from floodxai.io.rasters import is_raster, open_raster
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.runtime.inputs import Input
from floodxai.susceptibility.study_area import StudyArea

DRY, FLOODED, UNKNOWN = 0, 1, 255
WATER = 254
MAX_TYPES = 10
# Keys that no column of a user's table has.
LABEL_KEY, _TYPE = "the label", "the flood type"

# Values are compared in lower case, without accents, spaces or punctuation.
_FLOOD = (
    r"flood(s|ed|ing)?|inundat(ed|ion)|inundad[oa]|inundacion|inundacao|alagad[oa]|inondee?"
    r"|inondation|allagat[oa]|alluvione|hochwasser|u(e)?berflutet|u(e)?berschwemmt|overstroomd"
    r"|banjir|затоплен[оа]?|наводнение|паводок|洪水|淹没|浸水"  # noqa: RUF001
)
_NOUN = r"(point|site|area|location|zone)?s?"
_FLOODED = re.compile(rf"({_FLOOD}){_NOUN}")
_NOT_FLOODED = re.compile(
    rf"(no[nt]?|un|never|nao|sin|sem|pas|pasd|nicht|keine?|niet|tidak|не|нет|非|无|未)({_FLOOD}){_NOUN}"
)
_WET = re.compile(r"wet|presen(ce|t|cia)|water|nass|mojado|humide")
_DRY = re.compile(
    r"dry(land)?|(pseudo)?absen(ce|t)|ausencia|no[nt]?water|land|trocken|se[cq]|sec[oa]|seche|droog"
    r"|asciutto|kering|сухо"  # noqa: RUF001
)
_YES = re.compile(r"1|y|yes|t|true|positive|si|sim|oui|ja|j|ya|tak|evet|да|是|wahr|vrai|verdadero")
_NO = re.compile(
    r"0|-1|n|no|f|false|negative|non|nao|nein|nee|nej|nie|tidak|hayır|нет|否|falsch|faux|falso"  # noqa: RUF001
)
_KIND_OF_FLOOD = re.compile(
    r"(river(ine)?|fluvial|pluvial|flash|coastal|tid(e|al)|(storm)?surge|urban|rain(fall)?|mixed"
    r"|compound|warming|snow(melt)?|ice(jam)?|groundwater|surfacewater|sewer|dam(break)?|monsoon"
    rf"|minor|moderate|major|severe)({_FLOOD})?"
)

_LABEL_WORD = re.compile(
    rf"{_FLOOD}|(is)?flood(ed)?(yn|class|label)?|inund|wet|class|classe|clase|klasse|label|target"
    r"|y|presence|present|occurrence|pa|dn|gridcode|value|val|mask|inventory"
)
_FILLER_WORD = re.compile(
    r"is|was|has|binary|bin|flag|status|state|yn|yes|n|or|code|raster|grid|pixel|point|observed|obs"
    r"|absence|occurred|\d+"
)
_STATE_NAMES = ("status", "state", "condition", "type", "category", "observation")
# What a flood did. A flood that killed nobody is still a flood.
_TOLL_WORD = re.compile(r"deaths?|dead|killed|fatalit\w+|casualt\w+|injur\w+|displaced|victims?")
# Where a record came from, and when.
_RECORD_WORD = re.compile(
    r"date(time)?|time|year|month|source|sensor|satellite|agency|file|name|country|province|county"
    r"|district|city|confidence|version|notes?|f?id|objectid|shape|area|length|perimeter"
)


@dataclass(frozen=True)
class Labelling:
    """What the user has said about which codes or rows mean flooded."""

    flood_values: Sequence[str] = ()
    dry_values: Sequence[str] = ()
    label_column: str | None = None
    all_flooded: bool = False


@dataclass(frozen=True)
class Inventory:
    """``types`` holds the flat cells of each type of flood. ``caveats`` are for the report.

    ``presence_only`` means points with no dry ones, so that the dry cells are merely unreported.
    """

    labels: np.ndarray
    types: dict[str, np.ndarray] = field(default_factory=dict)
    caveats: list[str] = field(default_factory=list)
    presence_only: bool = False

    def labels_of(self, flood_type: str | None) -> np.ndarray:
        """The labels for one type, where floods of other types are unknown; None is all."""
        if flood_type is None:
            return self.labels
        labels = np.where(self.labels == FLOODED, np.uint8(UNKNOWN), self.labels)
        cells = self.types.get(flood_type, np.empty(0, int))
        labels.flat[cells[self.labels.flat[cells] == FLOODED]] = FLOODED
        return labels


def read_inventory(
    source: Input,
    grid: Grid,
    labelling: Labelling,
    *,
    surveyed_area: Input | None = None,
    permanent_water: Input | None = None,
    type_column: str | None = None,
    study: StudyArea | None = None,
) -> Inventory:
    """A label for each cell. Those outside the surveyed area or the study area are unknown."""
    area = "the study area" if study else "the DEM"
    if isinstance(source, Path) and is_raster(source):
        if type_column:
            raise InputError("Flood types need an inventory of points or polygons, not a raster.")
        inventory = Inventory(_from_raster(source, grid, labelling))
    else:
        where = "the surveyed area" if surveyed_area else area
        inventory = _from_features(source, grid, labelling, type_column, area, where)
    labels = inventory.labels
    if study:
        lost = np.count_nonzero(~study.inside & (labels == FLOODED))
        feedback.drop("flooded cells", lost, "outside the study area")
        labels[~study.inside] = UNKNOWN
    if not (labels == FLOODED).any():
        reason = (
            f"does not overlap {area}" if (labels == UNKNOWN).all() else f"has no flood on {area}"
        )
        raise InputError(f"The inventory ({source.name}) {reason}. Check its CRS and its codes.")
    if surveyed_area:
        outside = ~_covered(surveyed_area, "surveyed area", grid)
        lost = np.count_nonzero(outside & (labels == FLOODED))
        feedback.drop("flooded cells", lost, "outside the surveyed area")
        labels[outside] = UNKNOWN
    if permanent_water:
        water = _water(permanent_water, grid, study)
        lost = np.count_nonzero(water & (labels != UNKNOWN))
        feedback.drop("labelled cells", lost, "permanent water")
        labels[water] = WATER
    else:
        inventory.caveats.append(
            "No permanent water was given. Any river channels and lakes that the inventory marks "
            "count as floods; they are easy to find, and flatter the scores."
        )
    if not (labels == FLOODED).any():
        raise InputError("Every flood lies outside the surveyed area or on permanent water.")
    if not (labels == DRY).any():
        raise InputError(
            f"The inventory ({source.name}) has floods but no dry cells, and a model needs "
            "both. List its code for dry in dry_values, even if that is its nodata value."
        )
    return inventory


def water_labels(permanent_water: Input, grid: Grid, study: StudyArea | None) -> np.ndarray:
    """The labels of an area that has no inventory."""
    return np.where(_water(permanent_water, grid, study), np.uint8(WATER), np.uint8(UNKNOWN))


def _water(source: Input, grid: Grid, study: StudyArea | None) -> np.ndarray:
    """The layer must touch the DEM, but a study area may have no water."""
    water = _covered(source, "permanent water", study.wide if study else grid)
    return water[study.window.toslices()] & study.inside if study else water


def _from_raster(path: Path, grid: Grid, labelling: Labelling) -> np.ndarray:
    """Codes that are listed as neither are unknown; with no lists, only 0 and 1 may appear."""
    listed = _codes([*labelling.flood_values, *labelling.dry_values])
    raster = open_raster(path, "inventory").keeping(listed)
    flood = np.array(_codes(labelling.flood_values) or [1], np.float32)
    dry = np.array(_codes(labelling.dry_values) or [0], np.float32)
    if (both := np.intersect1d(flood, dry)).size:
        raise InputError(
            f"The code {both[0]:g} cannot mean both flooded and dry. Give both flood_values and "
            "dry_values."
        )
    labels = np.full(grid.shape, UNKNOWN, np.uint8)
    for window in grid.windows(64):
        codes = raster.read_onto(grid, window, categorical=True)[0].astype(np.float32, copy=False)
        own = labels[window.toslices()]
        own[np.isin(codes, flood)] = FLOODED
        own[np.isin(codes, dry)] = DRY
        others = codes[(own == UNKNOWN) & ~np.isnan(codes)]
        if others.size and not labelling.flood_values:
            raise _other_codes(path.name, ", ".join(f"{c:g}" for c in np.unique(others)[:6]))
    return labels


def _codes(values: Sequence[str]) -> list[float]:
    try:
        return [float(value) for value in values]
    except ValueError:
        raise InputError(f"A raster's codes are numbers, not {', '.join(values)}.") from None


def _other_codes(source: str, listing: str) -> InputError:
    return InputError(
        f"{source} has codes other than 0 and 1 ({listing}). Say which are flooded in "
        "flood_values, and which are dry in dry_values."
    )


def _from_features(
    path: Input,
    grid: Grid,
    labelling: Labelling,
    type_column: str | None,
    area: str,
    where: str,
) -> Inventory:
    from floodxai.io.points import as_points, coordinate_columns, has_geometry
    from floodxai.io.tables import Column, read_table
    from floodxai.io.vectors import clean_geometry

    wanted = {LABEL_KEY: labelling.label_column, _TYPE: type_column}
    table = read_table(path, {key: Column("text", name) for key, name in wanted.items() if name})
    what = f"inventory ({path.name})"
    layer = clean_geometry(as_points(table, path.name), what, ["point", "polygon"], grid.crs)
    position = () if has_geometry(table) else coordinate_columns(table.columns, path.name) or ()
    attributes = layer.drop(columns=[layer.geometry.name, *position])
    if type_column and not _names_dry_rows(attributes[_TYPE]):
        attributes = attributes.drop(columns=_TYPE)
    _, own = read_labels(attributes, labelling, path.name)
    feedback.drop("inventory features", (own == UNKNOWN).sum(), "neither flooded nor dry")
    off_grid = ~layer.intersects(grid.outline())
    feedback.drop("inventory features", off_grid.sum(), f"outside {area}")
    inventory = Inventory(np.full(grid.shape, UNKNOWN, np.uint8))
    if off_grid.all():
        return inventory
    if (own == DRY).any():
        inventory.labels[_cells(layer[own == DRY], grid)] = DRY
    else:
        inventory.labels[:] = DRY
        are_points = layer.geom_type.isin(["Point", "MultiPoint"]).all()
        inventory = replace(inventory, presence_only=bool(are_points))
        inventory.caveats.append(
            f"The inventory lists only floods, so every other cell of {where} counts as dry. "
            "Floods that nobody recorded lower the scores, and the map leans towards where people "
            "looked."
        )
    floods = layer[own == FLOODED]
    inventory.labels[_cells(floods, grid)] = FLOODED
    if type_column:
        types = floods.groupby(floods[_TYPE].str.lower())
        if types.ngroups > MAX_TYPES:
            raise InputError(f"{type_column} has {types.ngroups} types; the limit is {MAX_TYPES}.")
        inventory.types.update({name: np.flatnonzero(_cells(part, grid)) for name, part in types})
    return inventory


def _cells(layer: Any, grid: Grid) -> np.ndarray:
    """The covered cells. A polygon smaller than a cell still marks one."""
    parts = layer.geometry.explode()
    return burn(np.concatenate([parts.to_numpy(), parts.representative_point().to_numpy()]), grid)


def _covered(path: Input, what: str, grid: Grid) -> np.ndarray:
    if isinstance(path, Path) and is_raster(path):
        raster, covered = open_raster(path, what), np.empty(grid.shape, bool)
        for window in grid.windows(64):
            covered[window.toslices()] = (
                np.abs(raster.read_onto(grid, window, categorical=True)[0]) > 0
            )
    else:
        from floodxai.io.vectors import read_vector

        covered = burn(
            read_vector(path, what, ["polygon", "line"], grid.crs).geometry.to_numpy(), grid
        )
    if not covered.any():
        raise InputError(f"The {what} ({path.name}) does not touch the DEM. Check its CRS.")
    return covered


def read_labels(
    table: pd.DataFrame, labelling: Labelling, source: str, *, needed: bool = False
) -> tuple[str | None, np.ndarray]:
    """The label column, and each row's label. With no such column, every row is a flood.

    Dry rows that pass for floods give a poor map with a good score, so a column that might tell
    them apart is never passed over: it is read if its meaning is plain, and else asked about.

    Args:
        table: The columns that may hold the label.
        labelling: A column that the user named is in the table as ``LABEL_KEY``.
        source: Names the table in messages.
        needed: Whether a table of floods alone is of no use.
    """
    chosen = LABEL_KEY if labelling.label_column else None
    if labelling.all_flooded and (
        chosen or labelling.flood_values or labelling.dry_values or needed
    ):
        raise InputError("all_flooded is for an inventory without a label column or dry rows.")
    column = chosen or (
        None if labelling.all_flooded else _find_column(table, labelling, source, needed)
    )
    if column is None:
        return None, np.full(len(table), FLOODED, np.uint8)
    if not chosen:
        feedback.say(f"Column {column} of {source} says which rows flooded.")
    values = _plain_values(table[column])
    where = f"Column {labelling.label_column or column} of {source}"
    meanings = _meanings(set(values.dropna()), labelling, where)
    return column, values.map(meanings).fillna(UNKNOWN).to_numpy(np.uint8)


def _names_dry_rows(cells: pd.Series) -> bool:
    """Whether a value is a word such as dry or non-flood."""
    return any(map(_says_dry, _plain_values(cells).dropna().unique()))


def _says_dry(value: str) -> bool:
    return bool(_NOT_FLOODED.fullmatch(value) or _DRY.fullmatch(value))


def _find_column(
    table: pd.DataFrame, labelling: Labelling, source: str, needed: bool
) -> str | None:
    cells = {str(name): _plain_values(table[name]) for name in table.columns}
    values = {name: set(own.dropna()) for name, own in cells.items()}
    doubtful = [name for name, own in cells.items() if _may_be_label(name, values[name], own)]
    if listed := set(map(_plain, [*labelling.flood_values, *labelling.dry_values])):
        doubtful = [name for name in doubtful if listed & values[name]]
        plain = [name for name in doubtful if _is_label_name(name) or len(doubtful) == 1]
    else:
        plain = [name for name in doubtful if _is_plainly_label(name, values[name])]
    rivals = [name for name in doubtful if name in plain or _is_label_name(name)]
    if plain and len(rivals) == 1:
        return plain[0]
    if not (doubtful or needed or listed):
        return None
    shown = [f"{name} ({_listing(values[name])})" for name in (rivals or doubtful)[:4]]
    found = f"{' or '.join(shown)} may tell floods from dry rows" if shown else "no label was found"
    otherwise = "" if needed else " If every row is a flood, set all_flooded."
    raise InputError(
        f"In {source}, {found}. Name the label column in label_column, and its value for flooded "
        f"in flood_values.{otherwise}"
    )


def _may_be_label(name: str, values: set[str], cells: pd.Series) -> bool:
    words = name_words(name)
    if not values or any(map(_TOLL_WORD.fullmatch, words)):
        return False
    if any(map(_says_dry, values)):
        return len(values) < 20 or any(map(_NOT_FLOODED.fullmatch, values))
    if all(_KIND_OF_FLOOD.fullmatch(value) or _FLOODED.fullmatch(value) for value in values):
        return cells.hasnans and _is_label_name(name)
    says_no = any(map(_NO.fullmatch, values))
    if _is_label_name(name) and len(values) == 1:
        # One code alone says nothing: a Canadian flood extent can have class 0.
        return cells.hasnans or (says_no and any(map(_FLOODED.fullmatch, words)))
    if _is_label_name(name):
        is_coded = all(value.lstrip("-").isdigit() for value in values) and len(values) < 20
        return says_no or len(values) == 2 or is_coded
    if says_no and any(word == "depth" or _FLOODED.fullmatch(word) for word in words):
        return not {"id", "fid"}.intersection(words)
    # A code for missing data does not make a pair any less of one.
    codes = {*map(str, NEGATIVE_FILL_VALUES), "255", "unknown"}
    if len(values - codes) != 2 and len(values) != 2:
        return False
    is_usual_pair = says_no and any(map(_YES.fullmatch, values))
    if any(map(_RECORD_WORD.fullmatch, words)) and not any(map(_FLOODED.fullmatch, values)):
        return is_usual_pair and len(cells) > 2
    # In a layer of two features, every column has two values.
    return len(cells) > 2 or is_usual_pair or any(map(_FLOODED.fullmatch, values))


def _is_label_name(name: str) -> bool:
    words = [_plain(word) for word in name_words(name) if not _FILLER_WORD.fullmatch(word)]
    return bool(words) and all(map(_LABEL_WORD.fullmatch, words))


def _is_plainly_label(name: str, values: set[str]) -> bool:
    if {_usual_meaning(value) for value in values} != {FLOODED, DRY} or {"0", "-1"} <= values:
        return False
    if _is_label_name(name) or any(map(_FLOODED.fullmatch, values)):
        return True
    return name.lower() in _STATE_NAMES and any(map(_WET.fullmatch, values))


def _usual_meaning(value: str) -> int:
    if any(words.fullmatch(value) for words in (_FLOODED, _WET, _YES)):
        return FLOODED
    return DRY if any(words.fullmatch(value) for words in (_NOT_FLOODED, _DRY, _NO)) else UNKNOWN


def _meanings(values: set[str], labelling: Labelling, where: str) -> dict[str, int]:
    """Of two values, naming one settles the other. Of more, the unlisted ones are unknown."""
    flood, dry = (
        set(map(_plain, listed)) for listed in (labelling.flood_values, labelling.dry_values)
    )
    if both := flood & dry:
        raise InputError(f"The code {min(both)} cannot mean both flooded and dry.")
    if flood and not flood & values:
        raise InputError(f"{where} has none of the flood_values. It holds {_listing(values)}.")
    meanings = {value: _usual_meaning(value) for value in values}
    if {"0", "-1"} <= values:
        meanings["-1"] = UNKNOWN
    for listed, meaning in ((flood, FLOODED), (dry, DRY)):
        if listed:
            meanings |= {value: UNKNOWN for value in values if meanings[value] == meaning}
    meanings |= dict.fromkeys(flood, FLOODED) | dict.fromkeys(dry, DRY)
    if len(values) == 2 and bool(flood & values) != bool(dry) and (flood | dry) & values:
        meanings |= dict.fromkeys(values - flood - dry, DRY if flood else FLOODED)
    if not flood and (unread := {value for value in values if meanings[value] == UNKNOWN}):
        raise _other_codes(where, _listing(unread))
    return meanings


def _plain_values(cells: pd.Series) -> pd.Series:
    text = blank_missing_words(cells.astype("str").str.strip())
    distinct = text.dropna().unique()
    return text.map(dict(zip(distinct, map(_plain, distinct), strict=True))).astype("str")


def _plain(value: str) -> str:
    """One spelling for ``1.0`` and ``1``, and for ``Non-Flood`` and ``non flood``."""
    if re.fullmatch(r"[+-]?\d+([.,]\d*)?", value):
        return f"{float(value.replace(',', '.')) + 0:.15g}"
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", value.casefold())) or value


def _listing(values: Collection[str]) -> str:
    return ", ".join(sorted(values)[:6])
