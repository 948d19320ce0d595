"""What loading the plugin adds to the start of qgis_process."""

from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.support import qgis, seconds

REPEATS = 7


def start_up(folder: Path) -> list[dict[str, Any]]:
    profile, times = qgis(folder), {"enable": [], "disable": []}
    for _ in range(REPEATS):
        for switch, own in times.items():
            profile.call("plugins", switch, "flood_xai")
            own.append(seconds(lambda: profile.call("help", "native:buffer")))
    loaded, plain = map(median, times.values())
    return [
        {"with the plugin s": loaded, "without s": plain, "added %": 100 * (loaded / plain - 1)}
    ]


CASES = [start_up]
