"""What a road layer says about its roads: their names, and which are off the ground."""

from collections.abc import Sequence

import pandas as pd

from floodxai.io.cells import Cells, name_key
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError

NAME_COLUMNS = ("street", "name", "street_name", "road_name", "full_name", "st_name")
BRIDGE_COLUMNS = ("bridge", "tunnel")
_ON_THE_GROUND = ("", "no", "n", "false", "f", "0", "0.0", "none", "null", "nan")


def columns_named(roads: pd.DataFrame, chosen: Sequence[str], usual: Sequence[str]) -> list[str]:
    """The chosen columns in any letter case, or else whichever of the usual ones are there."""
    cells = Cells("The road layer", roads)
    if chosen:
        return [cells.named(name) for name in chosen]
    return [header for name in usual if (header := cells.find([name]))]


def street_names(roads: pd.DataFrame, column: str | None) -> pd.Series:
    found = columns_named(roads, [column] if column else [], NAME_COLUMNS)
    return roads[found[0]].astype("str") if found else pd.Series(None, roads.index, dtype="str")


def off_the_ground(roads: pd.DataFrame, columns: Sequence[str], values: Sequence[str]) -> pd.Series:
    """True for bridges and tunnels: one of ``values``, or without them anything but no."""
    marked = pd.Series(False, roads.index)
    found = columns_named(roads, columns, BRIDGE_COLUMNS)
    if not found:
        feedback.warn(
            "The roads have no bridge or tunnel column, so all are taken to lie on the DEM. A "
            "bridge over water will look flooded."
        )
    for column in found:
        cells = roads[column].astype("str").fillna("").str.strip().str.lower()
        cells = cells.str.removesuffix(".0")
        here = cells.isin([v.lower() for v in values]) if values else ~cells.isin(_ON_THE_GROUND)
        if not values and here.mean() > 0.5 and not cells[here].isin(["yes", "true", "1"]).all():
            raise InputError(
                f"Column {column} would make {here.mean():.0%} of the roads bridges or tunnels. "
                f"Name the values that do; it has: {', '.join(cells.unique()[:12])}."
            )
        marked |= here
    if values and found and not marked.any():
        feedback.warn(f"No road has {' or '.join(values)} in {' or '.join(found)}.")
    return marked


def with_attributes(segments: pd.DataFrame, roads: pd.DataFrame) -> pd.DataFrame:
    """Add the columns of each segment's road. One whose name is taken gets ``road_`` in front."""
    reserved = {name_key(name) for name in segments.columns}
    taken = reserved | {name_key(name) for name in roads.columns}
    for name in roads.columns:
        label = name
        while name_key(label) in (reserved if label == name else taken):
            label = f"road_{label}"
        taken.add(name_key(label))
        segments[label] = roads[name].array.take(segments.index)
    return segments
