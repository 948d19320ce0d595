"""What an onset model keeps in its file."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict

from floodxai.explain.lime import Quartiles
from floodxai.learn.model_file import damaged, read_model_file
from floodxai.onset.calibration import Calibration
from floodxai.onset.fitting import Fitted, Mode
from floodxai.onset.normals import Gauge
from floodxai.onset.predictors import COMING, ON_ISSUE_DATE
from floodxai.onset.rule import Rule
from floodxai.runtime.errors import InputError

WORKFLOW = "onset"
PLAIN, WITH_WEATHER = "plain", "with_weather"


class _Record(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Skill(_Record):
    """On held-out years, at one issue date."""

    issue_day: int
    cases: int
    mae: float
    climatology_mae: float
    coverage: float
    interval_days: float
    flagged: int
    flagged_too_early: int
    started_unflagged: int


class Variant(_Record):
    medians: dict[str, float]
    calibration: Calibration | None = None
    skill: list[Skill] = []
    quartiles: list[Quartiles] = []

    @classmethod
    def of(
        cls, fitted: Fitted, calibration: Calibration | None, skill: list[dict[str, Any]]
    ) -> "Variant":
        kept = [Skill(**{name: row[name] for name in Skill.model_fields}) for row in skill]
        return cls(
            medians=dict(fitted.medians),
            calibration=calibration,
            skill=kept,
            quartiles=list(fitted.quartiles),
        )


class Details(_Record):
    """``started_bounds`` are the days from a flagged start to the ends of its interval."""

    mode: Mode
    rule: Rule
    years: list[int]
    variants: dict[str, Variant]
    gauges: dict[str, Gauge] = {}
    started_bounds: tuple[float, float] = (0, 0)


@dataclass(frozen=True)
class Forecaster:
    details: Details
    fitted: Mapping[str, Fitted]
    calibrations: Mapping[str, Calibration]


def load_forecaster(path: Path) -> Forecaster:
    file = read_model_file(path, WORKFLOW)
    details = file.details(Details)
    if details.mode != "forecast":
        raise InputError(
            f"{path.name} was trained in {details.mode} mode, on things that are known only after "
            "the onset, so it cannot forecast. Train a model in forecast mode."
        )
    if PLAIN not in details.variants or not details.gauges:
        raise damaged(path, "it has no forecast model")
    fitted, calibrations = {}, {}
    for name, variant in details.variants.items():
        model = file.models.get(name)
        known = {*ON_ISSUE_DATE, *(COMING if name == WITH_WEATHER else ())}
        fits = model and model.width == len(variant.medians) and known >= variant.medians.keys()
        fits = fits and len(variant.quartiles) in (0, len(variant.medians))
        if model is None or not fits or variant.calibration is None:
            raise damaged(path, "its weights do not fit its predictors")
        fitted[name] = Fitted(model, variant.medians, variant.quartiles)
        calibrations[name] = variant.calibration
    return Forecaster(details, fitted, calibrations)
