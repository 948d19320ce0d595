"""The paragraph of methods: what a run did, with its sources."""

import calendar

from floodxai.mechanisms.model import Classification, MechanismModel
from floodxai.mechanisms.study import Study
from floodxai.runtime.words import listed

_PAPER = "Jiang et al. (2022, doi:10.5194/hess-26-6339-2022)"
_GRADIENTS = "integrated gradients (Sundararajan et al. 2017, arXiv:1703.01365)"


def networks(found: Study) -> str:
    settings = found.settings
    forcings = [name.replace("_", " ") for name in next(iter(found.catchments.values())).names]
    training = (
        "LSTMs of 32 units were trained from random weights"
        if settings.as_published
        else "LSTMs of 64 units, pre-trained on US MOPEX catchments (Duan et al. 2006, J. Hydrol. "
        f"320, 3-17), were fine-tuned for {settings.steps} steps"
    )
    if settings.peaks_per_year:
        floods = f"the largest independent peaks, {settings.peaks_per_year:g} a year on average"
    elif settings.first_month:
        floods = f"the maxima of years that start in {calendar.month_name[settings.first_month]}"
    else:
        floods = "the maxima of water years that start at each catchment's lowest mean flow"
    return (
        f"Following {_PAPER}, in each catchment, "
        f"{settings.networks} {training} to simulate daily discharge from {settings.memory_days} "
        f"days of {listed(forcings)}. Each was kept from one of {settings.folds} consecutive "
        f"parts of the record, and catchments whose NSE over all held-out days was not above "
        f"{settings.min_nse:g} were left out. Floods were {floods}. "
        f"{_attribution(settings.freezing_baseline, settings.recent_days)}"
    )


def saved_networks(model: MechanismModel) -> str:
    details = model.details
    return (
        f"Following {_PAPER}, LSTMs trained earlier on each catchment simulated the flood from "
        f"{details.memory_days} days of weather. "
        f"{_attribution(details.freezing_baseline, details.recent_days)}"
    )


def _attribution(freezing: bool, recent_days: int) -> str:
    cold = "0 °C" if freezing else "the temperature of the coldest month or 0 °C if that is higher"
    return (
        f"Each peak was split among its drivers by {_GRADIENTS}, against a baseline of no "
        f"precipitation, the mean day length and {cold}. Contributions were averaged over the "
        f"networks, and summed over the last {recent_days} days and the days before."
    )


def classes(classified: Classification) -> str:
    details = classified.model.details
    count = len(details.clusters)
    if details.is_reference:
        centroids = f"{count} fixed centroids, formed by k-means from the floods of MOPEX"
    elif classified.silhouettes:
        centroids = f"{count} centroids formed by k-means from {len(classified.events):,} floods"
    else:
        centroids = f"{count} centroids of an earlier study"
    return (
        "Each flood's six contributions of precipitation, temperature and day length were divided "
        f"by the sum of their absolute values, as in {_PAPER}, and assigned to the nearest of "
        f"{centroids}. Floods farther than {details.reach:.2f} from all were given no mechanism."
    )
