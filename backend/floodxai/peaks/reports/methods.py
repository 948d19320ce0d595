"""What each run did, as a paragraph to paste into a study."""

import pandas as pd

from floodxai.learn import learners
from floodxai.peaks.columns import RAIN_STEP, STORM_PEAK
from floodxai.peaks.design import POWER_AROUND, POWER_WITHIN
from floodxai.peaks.events import EventSettings
from floodxai.peaks.model import PeakModel
from floodxai.peaks.soil import CAPACITY_MM
from floodxai.runtime.words import counted, listed

_PAPER = "Potdar et al. (2021, doi:10.1175/JHM-D-20-0302.1)"


def of_basins(count: int, cell_m: float, reach_m: float, river_km2: float) -> str:
    return (
        f"We delineated {counted(count, 'basin')} by D8 directions on cells of {cell_m:.0f} m. "
        f"Each outlet moved up to {reach_m:.0f} m, to the cell that best fitted its stated area or "
        f"else to the nearest river, taken to start at {river_km2:.3g} km². The descriptors follow "
        f"{_PAPER}."
    )


def of_events(events: pd.DataFrame, settings: EventSettings) -> str:
    sentences = []
    if designs := settings.designs:
        shape = f"had a {designs[0].shape} shape between dry days"
        if designs[0].shape == "nested":
            shape = (
                "were built of alternating blocks, with depth growing as duration to the power "
                f"{POWER_WITHIN} within the stated duration and {POWER_AROUND} around it"
            )
        sentences.append(f"Design storms ({'; '.join(storm.label for storm in designs)}) {shape}.")
    if "peak" in events:
        sentences.append(
            f"After {_PAPER}, a flood was a spell above the gauge's action stage or threshold, or "
            f"else the {settings.quantile:g} quantile of its discharge; 24 hours below it began a "
            "new one."
        )
    if RAIN_STEP in events and not designs:
        placed = "estimated from the basin's size, and placed where it held most rain"
        if settings.observed_windows:
            placed = "as observed, and ended at the observed peak"
        sentences.append(f"A storm was a window of 1.5 lags, {placed}.")
    if STORM_PEAK in events:
        sentences.append(
            "Large storms were chosen by their rain alone, whether or not they flooded."
        )
    if "soil_moisture_percent" in events:
        sentences.append(
            f"Soil moisture and excess rain came from an uncalibrated store of {CAPACITY_MM:g} mm, "
            "driven by rain, degree-day snowmelt and evaporation from temperature."
        )
    if settings.screens and not designs:
        sentences.append(
            "Sites marked as regulated, and the cold half-year of basins with over 20% snow, were "
            "left out."
        )
    return " ".join(sentences)


def of_training(model: PeakModel, floods: int, storms: int) -> str:
    storm_count = f" and {storms:,} large storms" if storms else ""
    return f"We trained on {floods:,} floods{storm_count}. {_of_model(model, True, bool(storms))}"


def of_prediction(model: PeakModel, rows: pd.DataFrame) -> str:
    of_model = _of_model(model, rows["given_flood"].any(), not rows["given_flood"].all())
    return f"We predicted {counted(len(rows), 'peak')} with a trained model. {of_model}"


def _of_model(model: PeakModel, floods: bool, storms: bool) -> str:
    learner, sentences = learners.label(model.card.learner), []
    if storms:
        sentences.append(
            "For storms of unknown outcome, the logarithm of the peak per mm of rain was fitted to "
            f"all large storms by a ridge power law and {learner}, and the chance of a flood by "
            "logistic regression."
        )
    if floods:
        smooth = ["a power law"] if model.logarithmic else []
        smooth += ["a Gaussian process over basins"] * bool(model.details.variants["main"].kernels)
        sentences.append(
            f"The peak given a flood, after {_PAPER}, came from {listed([*smooth, learner])}."
        )
    return (
        f"{' '.join(sentences)} There were {len(model.predictors)} predictors, none known to "
        f"come from discharge. {model.card.validation} The 90% intervals are conformal, from the "
        f"errors in those basins. {model.details.resolution.caveat}"
    ).strip()
