"""The one object from which a run's report, tables and printed result all come."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from floodxai.runtime.feedback import Dropped


@dataclass(frozen=True)
class Figure:
    """A picture that is drawn only if a report is written: ``draw(matplotlib_figure)``."""

    caption: str
    draw: Callable[[Any], None]
    size_inches: tuple[float, float] = (8.0, 4.0)


@dataclass(frozen=True)
class Table:
    """Rows that share their keys, which are the column headings."""

    caption: str
    rows: Sequence[Mapping[str, Any]]


@dataclass(frozen=True)
class Section:
    """A heading over paragraphs, figures and tables."""

    title: str
    parts: Sequence[str | Figure | Table]


@dataclass(repr=False)
class Result(Mapping[str, Any]):
    """What a tool found. Values and output paths read as ``result["auc"]`` or ``result.auc``.

    A tool sets the first five fields. ``attributions`` says that its sections show some, and
    ``layers`` names any layers that it wrote beside its outputs, for QGIS to load with them.
    """

    finding: str
    values_: dict[str, Any] = field(default_factory=dict)
    sections: Sequence[Section] = ()
    attributions: bool = False
    layers: dict[str, Path] = field(default_factory=dict)
    outputs: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    dropped: list[Dropped] = field(default_factory=list)

    def as_dict(self) -> dict[str, Any]:
        """Everything but the report's sections, in plain JSON types."""
        return plain(
            {
                "finding": self.finding,
                **self.values_,
                **self.outputs,
                **({"layers": self.layers} if self.layers else {}),
                "warnings": self.warnings,
                "dropped": [asdict(entry) for entry in self.dropped],
            }
        )

    def __getitem__(self, key: str) -> Any:
        return self.as_dict()[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self.as_dict())

    def __len__(self) -> int:
        return len(self.as_dict())

    def __getattr__(self, name: str) -> Any:
        if "values_" in self.__dict__ and name in self:
            return self[name]
        raise AttributeError(name)

    def __repr__(self) -> str:
        return f"Result({self.finding!r})"


def in_sentence(label: str) -> str:
    """A label without its opening capital, unless it is an acronym or a code."""
    return label[0].lower() + label[1:] if label.partition(" ")[0][1:].islower() else label


def plain(value: Any) -> Any:
    """Convert to JSON's types. NaN and infinity, which JSON lacks, become None."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    return value if value is None or isinstance(value, str | int) else str(value)
