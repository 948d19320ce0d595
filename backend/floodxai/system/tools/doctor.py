import platform
import sys
from importlib import import_module
from importlib.util import find_spec

import psutil

from floodxai.learn import devices
from floodxai.learn.learners import LEARNERS
from floodxai.runtime import executor, feedback
from floodxai.runtime import parameters as declare
from floodxai.runtime.errors import FloodXAIError
from floodxai.runtime.result import Result
from floodxai.runtime.tool import tool
from floodxai.version import VERSION

NEEDED = (
    *("numpy", "scipy", "pandas", "pyarrow", "numba", "sklearn", "optuna", "shap"),
    *("rasterio", "pyogrio", "geopandas", "shapely", "pyproj", "exactextract"),
    *("xarray", "rioxarray", "netCDF4", "openpyxl", "bs4", "safetensors", "matplotlib", "jinja2"),
)
OPTIONAL = ("torch", "timm", "distributed", "lime")


class Parameters(declare.Parameters):
    pass


@tool("Check the backend", group="Getting started", tags=["versions", "gpu", "diagnose"])
def doctor(p: Parameters) -> Result:
    """Loads every library, and lists their versions and the devices that networks can use.

    A library that only one learner needs costs only that learner if it does not load.

    Source:
        The installed libraries themselves.

    Example:
        >>> import floodxai
        >>> "cpu" in floodxai.doctor().devices
        True
    """
    boosters = _learner_libraries()
    versions = _load([*NEEDED, *boosters, *filter(find_spec, OPTIONAL)])
    working = [*(_accelerators() if "torch" in versions else []), "cpu"]
    memory_gb = psutil.virtual_memory().total / 1e9
    lines = [
        f"Flood XAI {VERSION} on Python {platform.python_version()} ({sys.executable})",
        f"{platform.platform()}, {executor.threads()} cores, {memory_gb:.0f} GB",
        f"Devices: {', '.join(working)}",
        *(f"{name} {version}" for name, version in versions.items()),
        *(f"{name} is not installed" for name in OPTIONAL if name not in versions),
    ]
    return Result("\n".join(lines), {"version": VERSION, "libraries": versions, "devices": working})


def _learner_libraries() -> list[str]:
    loaded = []
    for learner in LEARNERS.values():
        if fault := learner.fault():
            feedback.warn(f"{fault} The other learners are not affected.")
        elif learner.library:
            loaded.append(learner.library)
    return loaded


def _load(names: list[str]) -> dict[str, str]:
    versions, broken = {}, []
    for done, name in enumerate(names):
        feedback.advance(done / len(names))
        try:
            versions[name] = getattr(import_module(name), "__version__", "installed")
        except Exception as error:
            broken.append(f"{name} ({error})")
    if broken:
        raise FloodXAIError(
            f"These libraries do not load: {'; '.join(broken)}. Set up the backend again."
        )
    return versions


def _accelerators() -> list[str]:
    import torch

    working = []
    for device in devices.present_devices():
        if fault := devices.fault_of(device):
            feedback.warn(f"The {device} device does not work ({fault}).")
        elif device == "cuda":
            cards = range(torch.cuda.device_count())
            working += [f"cuda ({torch.cuda.get_device_name(card)})" for card in cards]
        else:
            working.append(device)
    return working
