"""How a road model was trained and applied, as paragraphs to paste into a study."""

from floodxai.roads.bounds import CLEAR_MARGIN_M
from floodxai.roads.model import RoadModel
from floodxai.roads.reports.events import PAPER
from floodxai.roads.reports.model import driver_rule, learner_label
from floodxai.runtime.words import counted, listed

_EXPLAINERS = {"shap": "Lundberg and Lee 2017", "lime": "Ribeiro et al. 2016"}


def _model(model: RoadModel) -> str:
    details = model.details
    what = "is reported as flooded"
    if model.predicts == "floods":
        what = f"has {details.flood_depth_m:g} m of water or more"
    factors = ["six factors of rain and tide", "three of terrain"]
    factors += ["a water balance's depths"] * ("sea_depth" in model.columns)
    factors += ["the tide's height over that at which the road floods"] * (not model.follows_paper)
    classes = (
        "as many dry segments as flooded ones" if details.balanced else "the real share of floods"
    )
    return (
        f"After {PAPER}, a classifier ({learner_label(model.card.learner)}) was trained on "
        f"{counted(len(details.events), 'event')}, with {classes}, to tell whether a road segment "
        f"{what}. It used {listed(factors)}."
    )


def training(model: RoadModel, *, is_tuned: bool) -> str:
    tuned = " Its settings came from a grid search on the events that were not tested."
    return (
        f"{_model(model)}{tuned * is_tuned} It was scored by {model.card.validation}, at the real "
        "share of floods and with thresholds that were chosen without the scored events. It was "
        f"then fitted to all events, with a threshold of {model.details.threshold:.3f} and the "
        f"random seed {model.card.seed}."
    )


def attribution(model: RoadModel, explainer: str, method: str) -> str:
    return (
        f"{_model(model)} A segment was mapped as flooded from a probability of "
        f"{model.details.threshold:.3f}, or where the sea stood {CLEAR_MARGIN_M:g} m above the "
        f"flood depth. Predictions were explained with {method} ({_EXPLAINERS[explainer]}). "
        f"{driver_rule(model, explainer)} A flood is compound if the model predicts none without "
        "the rain, and none with a calm tide."
    )
