import platform
import sys
from importlib import import_module
from importlib.util import find_spec

import psutil

from floodxai.runtime import executor, feedback
from floodxai.runtime import parameters as declare
from floodxai.runtime.errors import FloodXAIError
from floodxai.runtime.result import Result
from floodxai.runtime.tool import tool
from floodxai.version import VERSION

NEEDED = (
    *(
        "numpy",
        "scipy",
        "pandas",
        "pyarrow",
        "numba",
        "rasterio",
        "pyogrio",
        "geopandas",
        "shapely",
    ),
    *("pyproj", "exactextract", "xarray", "netCDF4", "sklearn", "catboost", "xgboost", "lightgbm"),
    *("optuna", "matplotlib", "jinja2", "openpyxl", "safetensors", "shap"),
)
OPTIONAL = ("torch", "timm", "distributed", "lime")


class Parameters(declare.Parameters):
    pass


@tool("Check the backend", group="Getting started", tags=["versions", "gpu", "diagnose"])
def doctor(p: Parameters) -> Result:
    """Loads every library, and lists their versions and the devices that networks can use."""
    names, versions, broken = [*NEEDED, *filter(find_spec, OPTIONAL)], {}, []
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
    devices = _devices() if "torch" in versions else ["cpu"]
    memory_gb = psutil.virtual_memory().total / 1e9
    lines = [
        f"Flood XAI {VERSION} on Python {platform.python_version()} ({sys.executable})",
        f"{platform.platform()}, {executor.threads()} cores, {memory_gb:.0f} GB",
        f"Devices: {', '.join(devices)}",
        *(f"{name} {versions.get(name, 'is not installed')}" for name in (*NEEDED, *OPTIONAL)),
    ]
    return Result("\n".join(lines), {"version": VERSION, "libraries": versions, "devices": devices})


def _devices() -> list[str]:
    import torch

    cards = [f"cuda ({torch.cuda.get_device_name(n)})" for n in range(torch.cuda.device_count())]
    return [*cards, *["mps"] * torch.backends.mps.is_available(), "cpu"]
