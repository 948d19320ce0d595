"""The stored form of attributions; see ``io.outputs``."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from floodxai.explain.explanation import BASE, PREFIX
from floodxai.io.outputs import Legend
from floodxai.learn.model_file import Feature


def stored_names(features: Sequence[Feature]) -> list[str]:
    return [*(PREFIX + feature.name for feature in features), BASE]


def save_legend(
    output: Path,
    features: Sequence[Feature],
    scale: str,
    explains: str,
    related: Mapping[str, Path] | None = None,
) -> None:
    Legend(features, scale, explains).save(output, related)
