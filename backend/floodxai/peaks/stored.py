"""A trained peak model in its ``.fxai`` file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import pandas as pd
from pydantic import BaseModel, ConfigDict, Field

from floodxai.explain.lime import Quartiles
from floodxai.learn.model_file import Card, damaged, read_model_file, save_model
from floodxai.peaks.columns import AREA, feature
from floodxai.peaks.event_table import Resolution
from floodxai.peaks.interval import Interval, Typical
from floodxai.peaks.model import PeakModel
from floodxai.peaks.training import Trained
from floodxai.peaks.trend import Trend

WORKFLOW = "peaks"
# Trees learn where to send a gap only if they met enough of them.
_LEARNABLE_GAP_SHARE = 0.05


class Variant(BaseModel):
    """A ``PeakModel`` but for its trees, with its interval."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    predictors: list[str]
    trend: Trend | None
    floor: float = Field(gt=0)
    typical: Typical
    interval: Interval


class Details(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    variants: dict[Literal["main", "no_grids", "design", "no_record"], Variant]
    often_missing: list[str]
    resolution: Resolution
    quartiles: dict[str, Quartiles] = {}


@dataclass(frozen=True)
class StoredPeaks:
    card: Card
    details: Details
    models: dict[str, PeakModel]


def save(
    path: Path,
    trained: Trained,
    events: pd.DataFrame,
    resolution: Resolution,
    learner: str,
    validation: str,
    seed: int,
) -> None:
    variants = {}
    for name, model in trained.models.items():
        variants[name] = Variant(
            predictors=list(model.predictors),
            trend=model.trend,
            floor=model.floor,
            typical=model.typical,
            interval=trained.held_out[name].interval(),
        )
    names = list(trained.models["main"].predictors)
    gappy = [name for name in names if events[name].isna().mean() >= _LEARNABLE_GAP_SHARE]
    quartiles = {name: Quartiles.of(events[name].to_numpy(float)) for name in names}
    details = Details.model_validate(
        {
            "variants": variants,
            "often_missing": gappy,
            "resolution": resolution,
            "quartiles": quartiles,
        }
    )
    card = Card(
        workflow=WORKFLOW,
        learner=learner,
        features=[feature(name).with_range(events[name].to_numpy(float)) for name in names],
        validation=validation,
        scores=dict(trained.held_out["main"].scores()),
        seed=seed,
        details=details.model_dump(),
    )
    save_model(path, card, {name: model.trees for name, model in trained.models.items()})


def load(path: Path) -> StoredPeaks:
    file = read_model_file(path, WORKFLOW)
    details = file.details(Details)
    names = [entry.name for entry in file.card.features]
    main = details.variants.get("main")
    if not main or main.predictors != names or len(set(names)) < len(names):
        raise damaged(path, "its predictors are not those on its card")
    if details.quartiles and list(details.quartiles) != names:
        raise damaged(path, "its quartiles are not those of its predictors")
    models: dict[str, PeakModel] = {}
    for name, variant in details.variants.items():
        trees, trend, width = file.models.get(name), variant.trend, len(variant.predictors)
        if (
            trees is None
            or (trees.width, trees.scale) != (width, "value")
            or {len(variant.typical.means), len(variant.typical.deviations)} != {width}
            or variant.predictors[:1] != [AREA]
            or not set(variant.predictors) <= set(names)
            or (trend is None) != (main.trend is None)
            or (trend and len(trend.terms) != width)
        ):
            raise damaged(path, f"its {name} model does not fit its predictors")
        models[name] = PeakModel(variant.predictors, trees, trend, variant.floor, variant.typical)
    return StoredPeaks(file.card, details, models)
