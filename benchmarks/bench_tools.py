"""Every tool, with default settings and its report, through each of its three interfaces."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import floodxai
from benchmarks import workloads
from benchmarks.support import measured_command, qgis, seconds


def _case(workload: Callable[[Path, int], workloads.Jobs]) -> Any:
    def case(folder: Path) -> list[dict[str, Any]]:
        profile, rows = qgis(folder), []
        for scale in (1, 10):
            (folder / str(scale)).mkdir()
            for size, tool, job in workload(folder / str(scale), scale):
                function, upper = getattr(floodxai, tool), {k.upper(): v for k, v in job.items()}
                # The first small run pays for imports and compiling, and is not counted.
                python = seconds(lambda f=function, j=job: f(**j), 2 if scale == 1 else 1)
                command, peak_bytes = measured_command(tool, **job)
                rows.append(
                    {
                        "tool": tool.replace("_", "-"),
                        "input": size,
                        "Python s": python,
                        "command s": command,
                        "qgis_process s": seconds(lambda t=tool, u=upper: profile.run(t, **u)),
                        "peak GB": peak_bytes / 1e9,
                    }
                )
        order = list(dict.fromkeys(row["tool"] for row in rows))
        return sorted(rows, key=lambda row: order.index(row["tool"]))

    case.__name__ = workload.__name__
    return case


CASES = [
    _case(workload)
    for workload in (
        workloads.getting_started,
        workloads.susceptibility,
        workloads.roads,
        workloads.series,
        workloads.mechanisms,
        workloads.peaks,
        workloads.frequency,
        workloads.onset,
    )
]
