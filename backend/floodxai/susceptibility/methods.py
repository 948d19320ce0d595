"""What each susceptibility tool did, as a paragraph to paste into a study."""

from collections.abc import Sequence

from floodxai.learn import learners
from floodxai.learn.model_file import Feature
from floodxai.runtime.result import in_sentence
from floodxai.runtime.words import counted, listed
from floodxai.susceptibility.model import TERRAIN, SusceptibilityModel
from floodxai.susceptibility.sampling import Samples
from floodxai.susceptibility.training import BLEND
from floodxai.terrain.factors import FACTORS

NOT_VALIDATED = "None measured: the map comes from terrain, and was tested on no floods here."
_PAPER = (
    "Snowmelt Flood Susceptibility Assessment in Kunlun Mountains Based on the Swin Transformer "
    "Deep Learning Method"
)
_APPLICABILITY = (
    "Land outside the area of applicability (Meyer and Pebesma 2021, doi:10.1111/2041-210X.13650) "
    "is marked as unfamiliar."
)


def factors(features: Sequence[Feature]) -> str:
    """As in "3 factors (steepness and rainfall)"."""
    kinds = (FACTORS[f.name].family if f.name in FACTORS else f.label or f.name for f in features)
    named = listed([in_sentence(kind) for kind in dict.fromkeys(kinds)])
    return f"{counted(len(features), 'factor')} ({named})"


def _sampled(samples: Samples) -> str:
    flooded, other = int((samples.y == 1).sum()), int((samples.y == 0).sum())
    kind = "background" if samples.presence_only else "dry"
    return f"{flooded:,} flooded and {other:,} {kind} samples"


def _learner(model: SusceptibilityModel) -> str:
    if model.card.learner == BLEND:
        return "a fixed terrain index corrected by boosted trees"
    return learners.label(model.card.learner)


def skill(model: SusceptibilityModel) -> str:
    if (auc := model.card.scores.get("auc")) is None:
        return NOT_VALIDATED
    return f"AUC {auc:.2f} on blocks of land held out where the model was trained."


def terrain_alone(model: SusceptibilityModel) -> str:
    return (
        f"Flood susceptibility was scored by a fixed index of {factors(model.features)}, derived "
        "from the DEM. Nothing was fitted to recorded floods. The flood stage of each stream "
        "grows with its catchment as in Nardi et al. (2019, doi:10.1038/sdata.2018.309)."
    )


def mapping(model: SusceptibilityModel, samples: Samples, *, natural: bool) -> str:
    classes = (
        "at the natural breaks of the scores"
        if natural
        else "so that, from the top down, they hold at least 50, 75, 95 and 99% of held-out floods"
    )
    return (
        f"Flood susceptibility was mapped with {_learner(model)}, trained on {_sampled(samples)} "
        f"of {factors(model.features)}. It was validated on {model.card.validation}. The AUC is "
        "pooled over the held-out samples, and its 95% interval comes from resampling blocks. The "
        f"five classes were cut {classes}. {_APPLICABILITY}"
    )


def applying(model: SusceptibilityModel, *, led_by_terrain: bool, tested: bool) -> str:
    test = "was scored against" if tested else "was not tested on"
    closing = f"The map {test} recorded floods of this area."
    if model.card.learner == TERRAIN:
        return f"{terrain_alone(model)} {closing}"
    transfer = (
        "This area lies far from the training area, so the terrain index was given nearly all the "
        "weight, with its own classes."
        if led_by_terrain
        else "Its class breaks were kept."
    )
    return (
        f"Flood susceptibility was mapped with a stored model, {_learner(model)}, of "
        f"{factors(model.features)}, which had been validated on {model.card.validation}. "
        f"{transfer} {_APPLICABILITY} {closing}"
    )


def explaining(method: str, scale: str, causes: int, *, step: int, jackknife: bool) -> str:
    cells = "each cell" if step == 1 else f"one cell in {step} each way"
    text = (
        f"The score of {cells} was split into a contribution from each factor, on the {scale} "
        f"scale, by {method}. The factors were grouped into {counted(causes, 'cause')}, and a "
        "cell's dominant cause is the one with the largest positive sum."
    )
    if method.lower().startswith(("exact", "tree")):
        text += " Trees were explained as in Lundberg et al. (2020, doi:10.1038/s42256-019-0138-9)."
    if jackknife:
        text += (
            " The model was then retrained on its spatial folds without each cause in turn, and "
            f"the relative loss of AUC noted, as in the jackknife of {_PAPER}."
        )
    return text


def comparing(names: Sequence[str], samples: Samples, validation: str, trials: int) -> str:
    tuning = (
        f"Each was tuned inside every fold, over {counted(trials, 'setting')}."
        if trials
        else "None was tuned."
    )
    return (
        f"The learners {listed(names)} were trained on the same {_sampled(samples)} of "
        f"{factors(samples.features)}, and validated on {validation}. {tuning} The 95% intervals "
        "of each AUC, and of its gap to the best, come from resampling blocks."
    )


def screening(samples: Samples, *, neighbours: int, vif_limit: float) -> str:
    return (
        f"The variance inflation factor (VIF) and the ReliefF weight, with {neighbours} "
        f"neighbours, were computed for {factors(samples.features)} on {_sampled(samples)}, after "
        f"{_PAPER}. Factors with under 1% of the best weight were dropped. Then, while any had a "
        f"VIF above {vif_limit:g}, the one of those with the least weight was dropped."
    )


def exposure(*, lines: bool, people: bool, zones: bool) -> str:
    sentences = [
        "Each asset was given the highest susceptibility class and score that it touches, and "
        "counts as exposed in the high and very high classes.",
        lines and "Lines were cut at the edges of the map's cells, and measured on the ellipsoid.",
        people and "People were shared out between the classes by area.",
        zones and "What lies in two zones was counted in the first.",
        "What lies off the map was not assessed.",
    ]
    return " ".join(sentence for sentence in sentences if sentence)


def hot_spots(zones: int, neighbours: int | None) -> str:
    links = f"its {counted(neighbours, 'nearest zone')}" if neighbours else "the zones it touches"
    return (
        f"The mean susceptibility score was taken in each of {counted(zones, 'zone')}. Clusters "
        "were found by the Gi* statistic (Ord and Getis 1995, "
        f"doi:10.1111/j.1538-4632.1995.tb00912.x) of each zone with {links}. Confidence levels "
        "control the false discovery rate, by the Benjamini-Hochberg rule."
    )


def extent(index: str, threshold: float, chosen_by: str, min_cells: int) -> str:
    source = " (McFeeters 1996, doi:10.1080/01431169608948714)" if index == "ndwi" else ""
    return (
        f"The water index {index.upper()}{source} was computed for an image before and an image "
        f"after the flood. Cells above {threshold:.2f} ({chosen_by}) in the later image alone were "
        f"taken as flooded, and patches of under {counted(min_cells, 'cell')} were removed."
    )
