"""Labels from point reports of flooding. No report is not proof of a dry road."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import shapely

from floodxai.io.points import as_points
from floodxai.io.tables import read_columns
from floodxai.io.vectors import clean_geometry
from floodxai.roads import places
from floodxai.roads.events import Event
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.series.logs import read_log
from floodxai.series.time import DAY, HOUR, Clock

# A report at a crossing marks every segment that is about as close as the closest.
_TIE_M = 3.0
# Long before the first report or after the last, nobody was collecting them.
_COLLECTING_MARGIN = 90 * DAY


def reported_segments(
    path: Path,
    segments: pd.DataFrame,
    events: Sequence[Event],
    clock: Clock,
    *,
    time_column: str | None,
    reach_m: float,
    delay_h: float,
) -> dict[str, np.ndarray]:
    """For each event, 1 where a segment was reported and 0 where it was not."""
    log = read_log(path, time_column)
    source, reported_at = log.cells.name, log.times(clock, is_log=False)
    rows = read_columns(log.cells, {}).loc[reported_at.index]
    plane = places.local_plane(segments, "Placing reports")
    timed = as_points(rows.assign(reported_at=reported_at), source)
    reports = clean_geometry(timed, f"report layer ({source})", ["point"], plane)
    report, segment = _closest(reports.geometry, segments.geometry.to_crs(plane), reach_m)
    placed = np.unique(report)
    feedback.drop("reports", len(reports) - len(placed), f"over {reach_m:g} m from any segment")
    times, owner = reports["reported_at"], np.full(len(reports), -1)
    # A late report goes to the last event before it, unless it falls within another.
    for delay in (delay_h * HOUR, 0 * HOUR):
        for index in np.argsort([event.start for event in events], kind="stable"):
            owner[times.between(events[index].start, events[index].end + delay, "left")] = index
    feedback.drop("reports", (owner[placed] < 0).sum(), f"not in an event or {delay_h:g} h after")
    if (owner[placed] < 0).all():
        raise InputError(
            f"No report of {source} lies within {reach_m:g} m of a segment and falls in an "
            "event. Check its positions and times."
        )
    collecting = times.min() - _COLLECTING_MARGIN, times.max() + _COLLECTING_MARGIN
    return {
        event.name: np.isin(np.arange(len(segments)), segment[owner[report] == index]) * 1.0
        for index, event in enumerate(events)
        if collecting[0] <= event.start <= collecting[1]
    }


def _closest(points: pd.Series, lines: pd.Series, reach_m: float) -> np.ndarray:
    """Pairs of a point and a line, as two rows."""
    shapes, tree = points.to_numpy(), shapely.STRtree(lines.to_numpy())
    (near, _), distance = tree.query_nearest(shapes, reach_m, True, all_matches=False)
    pairs = tree.query(shapes[near], "dwithin", distance + _TIE_M)
    return np.array([near[pairs[0]], pairs[1]])
