"""The vocabulary in which a tool declares its parameters.

Each function gives a pydantic field that also carries what the command line, QGIS and the
reference page need. A parameter without a default is required. An input that ``needs`` another is
refused without it, where it would otherwise be ignored.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from floodxai.runtime.inputs import TABLE_EXTENSIONS, Geometry


class Parameters(BaseModel):
    """Base of every tool's parameters. The first output declared is the main one."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


def _field(
    kind: str,
    label: str,
    help: str,
    default: Any,
    advanced: bool,
    limits: dict[str, Any] | None = None,
    **details: Any,
) -> Any:
    if kind.endswith("_output") and default is ...:
        # Only Python may leave it out, so the tool checks that itself.
        default, details["required"] = None, True
    extra = {"kind": kind, "advanced": advanced, **{k: v for k, v in details.items() if v}}
    return Field(default, title=label, description=help, json_schema_extra=extra, **(limits or {}))


def option(
    label: str,
    help: str,
    default: Any = ...,
    *,
    unit: str = "",
    minimum: float | None = None,
    maximum: float | None = None,
    advanced: bool = True,
) -> Any:
    """A number, switch, text, date or ``Literal`` choice, or a list of them, by its annotation."""
    limits = {"ge": minimum, "le": maximum}
    details = {"unit": unit, "range": [minimum, maximum] if limits != dict.fromkeys(limits) else 0}
    return _field(
        "option", label, help, default, advanced and default is not ..., limits, **details
    )


def raster(
    label: str, help: str, default: Any = ..., *, advanced: bool = False, needs: str = ""
) -> Any:
    """A raster layer, or several if annotated as a list."""
    return _field("raster", label, help, default, advanced, needs=needs)


def vector(
    label: str,
    help: str,
    default: Any = ...,
    *,
    geometry: Sequence[Geometry] = ("point", "line", "polygon"),
    advanced: bool = False,
    needs: str = "",
) -> Any:
    return _field("vector", label, help, default, advanced, geometry=list(geometry), needs=needs)


def table(label: str, help: str, default: Any = ..., *, advanced: bool = False) -> Any:
    """A table, with or without geometry."""
    return _field("table", label, help, default, advanced)


def layer(
    label: str, help: str, default: Any = ..., *, advanced: bool = False, needs: str = ""
) -> Any:
    """A raster or a vector layer."""
    return _field("layer", label, help, default, advanced, needs=needs)


def file(
    label: str,
    help: str,
    default: Any = ...,
    *,
    extensions: Sequence[str] = (),
    advanced: bool = False,
) -> Any:
    """A file that QGIS does not open as a layer. As a list: any files or folders."""
    return _field("file", label, help, default, advanced, extensions=list(extensions))


def column(label: str, help: str, default: Any = ..., *, of: str, advanced: bool = True) -> Any:
    """The name of a column of the parameter ``of``, or several if annotated as a list."""
    return _field("column", label, help, default, advanced and default is not ..., parent=of)


def raster_output(
    label: str, help: str, default: Any = ..., *, advanced: bool = False, unticked: bool = False
) -> Any:
    """QGIS loads an ``unticked`` one switched off, since it would bury the map."""
    endings = [".tif", ".tiff"]
    return _field(
        "raster_output", label, help, default, advanced, extensions=endings, unticked=unticked
    )


def table_output(label: str, help: str, default: Any = ..., *, advanced: bool = False) -> Any:
    """A table or vector layer, in the format that its extension names."""
    return _field("table_output", label, help, default, advanced, extensions=[*TABLE_EXTENSIONS])


def file_output(
    label: str, help: str, default: Any = ..., *, extension: str, advanced: bool = False
) -> Any:
    return _field("file_output", label, help, default, advanced, extensions=[extension])


def folder_output(label: str, help: str, default: Any = ...) -> Any:
    return _field("folder_output", label, help, default, False)


def trained_model(made_by: str) -> Any:
    return file("Trained model", f"A model file from {made_by}.", extensions=[".fxai"])


def model_output(default: Any = ...) -> Any:
    return file_output("Model", "The trained model, for later use.", default, extension=".fxai")


def seed() -> Any:
    help = "The same seed gives the same result on the CPU."
    return option("Random seed", help, 0, minimum=0, maximum=2**31 - 1)


def jobs() -> Any:
    return option("Jobs", "How many cores to use. By default, all.", None, minimum=1, maximum=4096)


def scheduler() -> Any:
    help = "The address of a Dask scheduler, such as tcp://host:8786, to share out the work."
    return option("Cluster address", help, None)


def work_folder() -> Any:
    help = "Where a long run keeps what it needs to resume. By default, your cache folder."
    return _field("folder", "Work folder", help, None, True)


def device() -> Any:
    return option("Device", "Where networks run: auto takes CUDA, then MPS, then the CPU.", "auto")


class Reported(Parameters):
    """Base for tools that write a report."""

    report: Path | None = file_output(
        "Report",
        "The HTML report. By default it is written beside the main output.",
        None,
        extension=".html",
    )
    no_report: bool = option("No report", "Do not write the report.", False)
