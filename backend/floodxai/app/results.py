"""What a run gives back to its caller."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from floodxai.io.frames import read_array, with_index
from floodxai.runtime.errors import FloodXAIError
from floodxai.runtime.feedback import Dropped
from floodxai.runtime.result import Figure, Result, plain
from floodxai.runtime.session import library_call
from floodxai.runtime.workspace import file_stamp

if TYPE_CHECKING:
    import matplotlib.figure
    import pandas as pd
    import xarray as xr

ModelType = TypeVar("ModelType")
Value = TypeVar("Value")


class OnDemand(Mapping[str, Value]):
    """Values that are made when they are first asked for."""

    def __init__(self, makers: Mapping[str, Callable[[], Value]]) -> None:
        self._makers, self._made = makers, dict[str, Value]()

    def __getitem__(self, name: str) -> Value:
        if name not in self._makers:
            raise KeyError(f"{name!r} is not one of {list(self._makers)}")
        if name not in self._made:
            with library_call():
                self._made[name] = self._makers[name]()
        return self._made[name]

    def __contains__(self, name: object) -> bool:
        return name in self._makers

    def __iter__(self) -> Iterator[str]:
        return iter(self._makers)

    def __len__(self) -> int:
        return len(self._makers)

    def __repr__(self) -> str:
        return f"<{', '.join(map(repr, self._makers)) or 'none'}>"


@dataclass(frozen=True)
class RasterOnDisk:
    """A raster that was written to the caller's path, and is read only if it is wanted."""

    path: Path
    stamp: object
    axes: Sequence[Any]

    def __call__(self) -> xr.DataArray:
        if not self.path.exists() or file_stamp(self.path)[1:3] != self.stamp:
            raise FloodXAIError(f"{self.path} has changed since this run wrote it.")
        return read_array(self.path, self.axes)


@dataclass(repr=False, eq=False)
class ToolResult(Mapping[str, Any], Generic[ModelType]):
    """What a tool found and made. In a notebook it shows its report.

    Scores and the paths that were written read as ``result.auc`` or ``result["auc"]``. Tables and
    rasters are named after their outputs, less ``_output``.

    Attributes:
        finding: The result in a sentence or two.
        warnings: What limits the result. Each was also raised as a ``FloodXAIWarning``.
        dropped: The inputs that were left out, and why.
        rasters: Every raster, as an ``xarray.DataArray``.

    Example:
        >>> import floodxai, pandas as pd
        >>> flows = pd.DataFrame({"date": ["2024-01-01"], "Flow (l/s)": [1500]})
        >>> result = floodxai.import_series(files=flows, site="mill")
        >>> result.rows, result.table["discharge"].tolist(), list(result.tables)
        (1, [1.5], ['output', 'sites', 'peaks'])
    """

    label: str
    found: Result
    arguments: Sequence[tuple[Mapping[str, Any], Any]] = ()
    command: str = ""
    warnings: list[str] = field(default_factory=list)
    dropped: list[Dropped] = field(default_factory=list)
    outputs: dict[str, str] = field(default_factory=dict)
    layers: dict[str, Path] = field(default_factory=dict)
    rasters: Mapping[str, xr.DataArray] = field(default_factory=dict)

    @property
    def finding(self) -> str:
        return self.found.finding

    @cached_property
    def tables(self) -> Mapping[str, pd.DataFrame]:
        """Every table, as a DataFrame or a GeoDataFrame, whether or not it was written."""
        return OnDemand(
            {
                name.removesuffix("_output"): _frame_maker(table)
                for name, table in self.found.tables.items()
            }
        )

    @property
    def table(self) -> pd.DataFrame:
        """The main table."""
        return self._main(self.tables, "table")

    @property
    def raster(self) -> xr.DataArray:
        """The main raster."""
        return self._main(self.rasters, "raster")

    @property
    def model(self) -> ModelType:
        """The model that was trained."""
        if self.found.model is None:
            raise AttributeError(f"{self.label} made no model")
        return self.found.model

    @cached_property
    def figures(self) -> list[matplotlib.figure.Figure]:
        """The report's figures. ``get_label()`` gives a figure's caption."""
        from floodxai.report.figure_files import draw

        return [draw(figure) for figure in self._figures()]

    def save_figures(self, folder: str | PathLike[str]) -> list[Path]:
        """Write each of the report's figures as SVG, with all its data as CSV, and list the files.

        They are named as in ``figure_1_the_annual_floods.svg``, and replace files of those names.
        """
        from floodxai.report.figure_files import save

        (path := Path(folder).expanduser()).mkdir(parents=True, exist_ok=True)
        with library_call():
            saved = [save(figure, n, path) for n, figure in enumerate(self._figures(), 1)]
        return [file for files in saved for file in files]

    @property
    def methods(self) -> str:
        """What this run did, with its sources, as a paragraph to paste into a study."""
        return self.found.methods

    def _figures(self) -> list[Figure]:
        parts = (part for section in self.found.sections for part in section.parts)
        return [part for part in parts if isinstance(part, Figure)]

    def as_dict(self) -> dict[str, Any]:
        """The finding, scores, paths, warnings and drops, in JSON's types."""
        return plain(
            {
                "finding": self.finding,
                **self.found.values,
                **self.outputs,
                **({"layers": self.layers} if self.layers else {}),
                "warnings": self.warnings,
                "dropped": [asdict(entry) for entry in self.dropped],
            }
        )

    def _main(self, made: Mapping[str, Value], kind: str) -> Value:
        if not made:
            raise AttributeError(f"{self.label} made no {kind}")
        return made["output" if "output" in made else next(iter(made))]

    def __getitem__(self, key: str) -> Any:
        return self.as_dict()[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self.as_dict())

    def __len__(self) -> int:
        return len(self.as_dict())

    def __getattr__(self, name: str) -> Any:
        if "found" not in self.__dict__ or name.startswith("_"):
            raise AttributeError(name)
        if name not in (values := self.as_dict()):
            held = {"table": self.found.tables, "raster": self.rasters, "model": self.found.model}
            names = [*values, *(kind for kind, made in held.items() if made)]
            raise AttributeError(f"This result has no {name}. It has: {', '.join(names)}.")
        return values[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self]

    def __repr__(self) -> str:
        return f"ToolResult({self.finding!r})"

    def _repr_html_(self) -> str:
        from floodxai.report.page import render

        return render(self, whole_page=False)

    def __reduce__(self) -> tuple[Any, ...]:
        # Figures and some tables are closures, which plain pickle cannot carry between processes.
        import cloudpickle

        return _unpacked, (cloudpickle.dumps(vars(replace(self))),)


def _frame_maker(table: Any) -> Callable[[], pd.DataFrame]:
    return lambda: with_index(table.index, table.frame)


def _unpacked(packed: bytes) -> ToolResult[Any]:
    import cloudpickle

    return ToolResult(**cloudpickle.loads(packed))
