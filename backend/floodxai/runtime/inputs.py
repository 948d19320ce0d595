"""What an input may be: a path, or an object that a Python caller holds; and of what kinds."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

Geometry = Literal["point", "line", "polygon"]
Device = Literal["auto", "cpu", "cuda", "mps"]
TABLE_EXTENSIONS = (".gpkg", ".csv", ".parquet")


@dataclass(frozen=True, eq=False)
class InMemory:
    """A frame, a dataset or a model in the place of a file. Messages call it ``name``."""

    data: Any
    name: str

    @property
    def stem(self) -> str:
        return self.name

    def __str__(self) -> str:
        return self.name


Input = Path | InMemory


def as_builtin(value: Any) -> Any:
    """A NumPy scalar, as a frame's cell or an array's maximum is, in Python's own type."""
    if type(value).__module__ != "numpy" or getattr(value, "ndim", None) != 0:
        return value
    # Nanoseconds would become a plain integer.
    return (value.astype("datetime64[us]") if value.dtype.kind == "M" else value).item()
