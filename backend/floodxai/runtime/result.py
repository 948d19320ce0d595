"""What a tool returns: the one object from which its outputs and its report all come."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Figure:
    """A picture that is drawn only if a report is written: ``draw(matplotlib_figure)``.

    Its SVG and its CSV are both read from what was drawn, so label the axes and the series. A tool
    that is quicker than Matplotlib's start-up has ``ready_made`` return that SVG and DataFrame.
    """

    caption: str
    draw: Callable[[Any], None]
    size_inches: tuple[float, float] = (8.0, 4.0)
    ready_made: Callable[[], tuple[str, Any]] | None = None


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


@dataclass
class Result:
    """What a tool found and made. The runner writes it.

    Attributes:
        finding: The result in a sentence or two.
        values: Scores and counts, in anything that ``plain`` can convert.
        sections: The report. A figure may be drawn after the run, so it holds data and no path.
        methods: What this run did, with its sources, as a paragraph to paste into a study.
        skill: How well it was validated, in a sentence to print under a map. By default, the scores
            of the model that was trained or applied.
        attributions: Whether the sections show some.
        tables: An ``io.outputs.TableOutput`` for each table output, by the parameter's name.
        model: The trained model, which is saved if ``model_output`` is given.
        rasters: Rasters that the tool wrote beside its outputs, by the name that Python shows.
        layers: Those of them that QGIS should load, by their label.
    """

    finding: str
    values: dict[str, Any] = field(default_factory=dict)
    sections: Sequence[Section] = ()
    attributions: bool = False
    tables: Mapping[str, Any] = field(default_factory=dict)
    model: Any = None
    rasters: dict[str, Path] = field(default_factory=dict)
    layers: dict[str, Path] = field(default_factory=dict)
    methods: str = ""
    skill: str = ""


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
