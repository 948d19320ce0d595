"""What a forecast model says of its own skill and method, wherever it is shown."""

import numpy as np

from floodxai.learn import learners
from floodxai.onset.fitting import PLAIN, WITH_WEATHER
from floodxai.onset.model import OnsetModel
from floodxai.onset.reports.words import day_namer
from floodxai.onset.scoring import Skill
from floodxai.runtime.result import Section, Table

SIMULATED = (
    "The weather forecasts are simulated: the weather that came, for 3 to 14 days, with errors "
    "added. Real forecasts were not tested."
)


def by_issue_day(model: OnsetModel) -> tuple[list[Skill], list[Skill]]:
    """Without a weather forecast, and with simulated ones."""
    if hazard := model.details.hazard:
        return hazard.skill, hazard.skill_with_weather
    variants = model.details.variants
    return variants[PLAIN].skill, variants[WITH_WEATHER].skill if WITH_WEATHER in variants else []


def counts_passed_onsets(model: OnsetModel) -> bool:
    """Release 0.1.0 also scored onsets that had passed unflagged, which flatters a forecast."""
    return "false_starts" not in model.card.scores


def section(model: OnsetModel) -> Section:
    plain, with_weather = by_issue_day(model)
    name, aided = day_namer(model.details.is_south.values()), {r.issue_day: r for r in with_weather}
    has_chances, skill = model.details.hazard is not None, []
    for row in plain:
        cells = {
            "issued": name(row.issue_day),
            "cases": row.cases,
            "MAE": row.mae,
            "climatology's MAE": row.climatology_mae,
            "ratio": row.mae / (row.climatology_mae or np.nan),
            "inside the interval": row.coverage,
            "its width": row.interval_days,
        }
        if has_chances:
            cells["Brier skill"] = np.nan if row.brier_skill is None else row.brier_skill
        if own := aided.get(row.issue_day):
            cells["MAE with weather forecast"] = own.mae
        skill.append(cells)
    flags = [
        {
            "issued": name(row.issue_day),
            "flagged as started": row.flagged,
            "of which the onset came later": row.flagged_too_early,
            "started but not flagged": row.started_unflagged,
        }
        for row in plain
        if row.flagged or row.started_unflagged
    ]
    caption = (
        "In days, over every held-out onset that was still to come, even if it was wrongly flagged "
        "as started. Climatology is the gauge's median among its other years still to come."
    )
    if counts_passed_onsets(model):
        caption = (
            "In days. This model's scores include onsets that had passed without being flagged, so "
            "they overstate its skill. Train it again for true scores, and for chances."
        )
    if has_chances:
        caption += " Brier skill is that of the 7-day chance: 0 is climatology's, and 1 is perfect."
    flag_caption = (
        "The flag uses past data only. The final onset also depends on the year's peak, so the "
        "two can disagree."
    )
    tables = [
        Table(f"{caption} {SIMULATED}" if aided else caption, skill),
        Table(flag_caption, flags),
    ]
    return Section("Skill by issue date", tables)


def method(model: OnsetModel) -> str:
    hazard = model.details.hazard
    if hazard is None:
        return (
            "The forecast is the usual onset of the years that had not started, moved by "
            f"{learners.label(model.card.learner)} as far as held-out years justified, with a 90% "
            "interval from held-out errors."
        )
    text = (
        "The daily chance that the rise starts was modelled by penalised logistic regression on "
        "the season, the state of the river and its ice, and the onset expected from the other "
        "gauges under a shrunken covariance of past onsets."
    )
    if "coming_weather" in hazard.predictors:
        text += (
            " It also follows temperature and degree-day snowmelt, run from the issue day's "
            "snowpack under up to 20 past years' weather and any weather forecast."
        )
    return text + " The date, its 90% interval and the chances come from the one distribution."
