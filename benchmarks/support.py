"""What benchmark cases share. A case takes a scratch folder and returns the rows of a table."""

import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from scripts.qgis_install import find_qgis
from scripts.qgis_profile import Profile

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build"

Rows = list[dict[str, Any]]


class MissingDataError(Exception):
    pass


def shared(name: str) -> Path:
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        raise MissingDataError(f"../shared/data/{name} is absent")
    return path


def qgis(folder: Path) -> Profile:
    programs = find_qgis()
    if programs is None:
        raise MissingDataError("QGIS was not found; 'make test' installs it")
    (folder / "qgis").mkdir()
    return Profile(programs, folder / "qgis")


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The best wall-clock time of the repeats."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


class Timing(NamedTuple):
    seconds: float
    answer: Any


def side_by_side(*sides: Callable[[], Any], rounds: int = 3) -> list[Timing]:
    """Each side's best wall-clock time. They take turns, and the first round warms them alike."""
    timings: list[list[Timing]] = [[] for _ in sides]
    for _ in range(rounds):
        for side, own in zip(sides, timings, strict=True):
            start = time.perf_counter()
            answer = side()
            own.append(Timing(time.perf_counter() - start, answer))
    return [min(own, key=lambda timing: timing.seconds) for own in timings]


def compared(job: str, alternative: str, ours: Timing, theirs: Timing) -> dict[str, Any]:
    """A row of the table of outside tools."""
    times = {"our s": ours.seconds, "their s": theirs.seconds}
    return {"job": job, "against": alternative, **times, "ratio": theirs.seconds / ours.seconds}


def peer_script(name: str, *arguments: object) -> None:
    """Run a function of ``benchmarks.peers`` as a whole program."""
    command = [sys.executable, "-m", "benchmarks.peers", name, *map(str, arguments)]
    subprocess.run(command, check=True, capture_output=True, cwd=ROOT)


def _command(tool: str, arguments: dict[str, Any]) -> list[str]:
    words = [sys.executable, "-m", "floodxai", tool.replace("_", "-")]
    for name, value in arguments.items():
        values = [] if value is True else value if isinstance(value, list) else [value]
        words += ["--" + name.replace("_", "-"), *map(str, values)]
    return words


def command_line(tool: str, **arguments: Any) -> None:
    subprocess.run(_command(tool, arguments), check=True, capture_output=True)


def measured_command(tool: str, **arguments: Any) -> tuple[float, int]:
    """Its seconds, and the largest resident bytes of its own process or any worker, on Linux."""
    # A child starts from its parent's peak, so a small process in between does the measuring.
    measure = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [sys.executable, "-c", measure, *_command(tool, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    took, kibibytes = done.stdout.split()
    return float(took), 1024 * int(kibibytes)
