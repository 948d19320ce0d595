"""The labels and units of the six contributions, for model files, reports and the panel."""

from collections.abc import Mapping
from pathlib import Path

from floodxai.explain.attributions import save_legend
from floodxai.learn.model_file import Feature
from floodxai.mechanisms.contributions import NAMES

_UNITS = {"precipitation": "mm", "temperature": "°C", "day_length": "h above mean"}


def _feature(name: str) -> Feature:
    driver, _, period = name.rpartition("_")
    label = f"{period.capitalize()} {driver.replace('_', ' ')}"
    return Feature(name=name, label=label, unit=_UNITS[driver])


FEATURES = [_feature(name) for name in NAMES]


def write_legend(output: Path, related: Mapping[str, Path] | None = None) -> None:
    save_legend(output, FEATURES, "value", "simulated peak", related)
