"""From records to tested networks and explained floods, with every site accounted for."""

import io
import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pandas as pd

from floodxai.learn.devices import pick_device
from floodxai.mechanisms import contributions, floods, skill
from floodxai.mechanisms.catchment import RESPONSE_DAYS, Catchment
from floodxai.mechanisms.contributions import DailyContributions
from floodxai.mechanisms.lstm import FORCINGS, engine_for, training
from floodxai.mechanisms.lstm.training import Fold
from floodxai.runtime import cluster, executor, feedback
from floodxai.runtime.checkpoints import Arrays, resumable
from floodxai.runtime.errors import FloodXAIError, require_deep
from floodxai.runtime.inputs import Device
from floodxai.runtime.words import some_of

# Six networks, two from each pre-trained start.
FOLDS, NETWORKS_PER_FOLD = 3, 2
_NO_FLOOD = "no usable flood"


@dataclass(frozen=True)
class StudySettings:
    """``first_month`` is each catchment's own if None. Networks take the ``starts`` in turn."""

    preset: str = "default"
    folds: int = FOLDS
    steps: int = training.STEPS
    seed: int = 0
    device: str = "cpu"
    min_nse: float = 0.5
    first_month: int | None = None
    recent_days: int = RESPONSE_DAYS
    memory_days: int = training.MEMORY_DAYS
    peaks_per_year: float | None = None
    freezing_baseline: bool = False
    starts: tuple[int, ...] = (0, 1, 2)

    @property
    def as_published(self) -> bool:
        return self.preset == "paper"

    @property
    def networks_per_fold(self) -> int:
        return 1 if self.as_published else NETWORKS_PER_FOLD

    @property
    def networks(self) -> int:
        return self.folds * self.networks_per_fold

    def baseline(self, catchment: Catchment) -> np.ndarray:
        weather = catchment.baseline
        if self.freezing_baseline:
            weather[: len(FORCINGS)] = 0
        return weather


@dataclass(frozen=True)
class Outcome:
    """A catchment's scores on held-out days, and its floods or why it is ``left_out``.

    ``daily`` is the networks' mean attribution, as (flood, day, forcing). ``held_out`` is the
    simulated discharge of each day of the record.
    """

    site: str
    scores: dict[str, float]
    left_out: str | None = None
    floods_left_out: dict[str, int] = field(default_factory=dict)
    failed: bool = False
    events: pd.DataFrame = field(default_factory=pd.DataFrame)
    daily: np.ndarray = field(default_factory=partial(np.empty, 0))
    held_out: np.ndarray = field(default_factory=partial(np.empty, 0))
    networks: np.ndarray = field(default_factory=partial(np.empty, 0))


@dataclass(frozen=True)
class Study:
    """``sites`` has a row for every site, with ``left_out`` saying why where it has no floods."""

    sites: pd.DataFrame
    catchments: dict[str, Catchment]
    modelled: dict[str, Outcome]
    settings: StudySettings

    @property
    def explained(self) -> dict[str, Outcome]:
        return {site: outcome for site, outcome in self.modelled.items() if not outcome.left_out}

    def events(self) -> pd.DataFrame:
        return pd.concat([outcome.events for outcome in self.explained.values()], ignore_index=True)

    def all_daily(self) -> pd.DataFrame:
        return pd.concat(map(self.daily, self.explained), ignore_index=True)

    def daily(self, site: str) -> pd.DataFrame:
        catchment, outcome = self.catchments[site], self.modelled[site]
        days = catchment.dates.get_indexer(outcome.events["date"])
        weather = catchment.weather(days, self.settings.memory_days)
        return contributions.daily_table(outcome.events, weather, outcome.daily, catchment.names)

    def all_hydrographs(self) -> pd.DataFrame:
        every = pd.concat(map(self.hydrograph, self.modelled), ignore_index=True)
        return every.dropna(subset="simulated", ignore_index=True)

    def hydrograph(self, site: str) -> pd.DataFrame:
        catchment, simulated = self.catchments[site], self.modelled[site].held_out
        flows = {"observed": catchment.discharge, "simulated": simulated}
        return pd.DataFrame(
            {"site": site, "date": catchment.dates, **flows, "unit": catchment.unit}
        )


def choose_device(name: Device, preset: str) -> str:
    """Auto fine-tunes on the CPU, where a catchment takes a second or two of one core.

    A GPU rounds differently, so a choice by the size of the run would let the company decide a
    flood that lies on a boundary.
    """
    if preset == "paper":
        require_deep("The paper preset")
    elif name == "auto":
        return "cpu"
    return pick_device(name)


def run(catchments: list[Catchment], sites: pd.DataFrame, settings: StudySettings) -> Study:
    """Analyse the ``catchments`` that ``screen`` found fit among its ``sites``."""
    outcomes = analyse_all(catchments, settings)
    if all(outcome.failed for outcome in outcomes):
        first = outcomes[0]
        raise FloodXAIError(f"No catchment has a result. For {first.site}, {first.left_out}.")
    floods_left_out = Counter[str]()
    for outcome in outcomes:
        floods_left_out += Counter(outcome.floods_left_out)
        if outcome.failed:
            feedback.warn(f"Catchment {outcome.site} is left out: {outcome.left_out}.")
    scores = pd.DataFrame([o.scores for o in outcomes], [o.site for o in outcomes])
    reasons = pd.Series({o.site: o.left_out for o in outcomes}, dtype="str")
    sites = scores.reindex(sites.index).join(sites.fillna({"left_out": reasons}))
    for reason, own in sites.groupby("left_out"):
        feedback.drop("catchments", len(own), f"{reason} ({some_of(own.index)})")
    for reason, count in floods_left_out.items():
        feedback.drop("peaks" if settings.peaks_per_year else "years", count, reason)
    modelled = {outcome.site: outcome for outcome in outcomes if not outcome.failed}
    found = Study(sites, {c.site: c for c in catchments}, modelled, settings)
    errors = {site: o.events["completeness_error"].max() for site, o in found.explained.items()}
    if loose := [site for site, error in errors.items() if error >= 0.01]:
        feedback.warn(f"Some floods have a completeness error of 1% or more, at {some_of(loose)}.")
    return found


def analyse_all(catchments: Sequence[Catchment], settings: StudySettings) -> list[Outcome]:
    """Share the batches out, so that a stopped run resumes and a bad catchment spoils no other."""
    size = catchments_per_batch(settings)
    batches = [catchments[first : first + size] for first in range(0, len(catchments), size)]
    # With few catchments, the cores share each one's folds and no process need be started.
    many = len(batches) >= 4 * executor.threads() and settings.device == "cpu"
    mapper = executor.map_processes if many or cluster.in_use() else executor.map_in_turn
    what = "catchments" if size == 1 else "batches of catchments"
    done = resumable(mapper, partial(_attempt, settings=settings), batches, settings, what)
    return [_unpack(*arrays[i : i + 5]) for arrays in done for i in range(0, len(arrays), 5)]


def _attempt(batch: Sequence[Catchment], settings: StudySettings) -> Arrays:
    """Numerical failures belong to a catchment's data. Any other, such as of memory, ends a run."""
    try:
        outcomes = analyse(batch, settings)
    except (ArithmeticError, ValueError, LookupError) as error:
        if len(batch) > 1:
            return [array for one in batch for array in _attempt([one], settings)]
        failure = f"the analysis failed ({type(error).__name__}: {error})"
        outcomes = [Outcome(batch[0].site, {"nse": np.nan}, left_out=failure, failed=True)]
    return [array for outcome in outcomes for array in _pack(outcome)]


def _pack(o: Outcome) -> Arrays:
    """As five arrays, which is what a checkpoint can hold."""
    summary = json.dumps([o.site, o.scores, o.left_out, o.floods_left_out, o.failed])
    parquet = np.frombuffer(o.events.to_parquet(), np.uint8)
    return [np.array(summary), parquet, o.daily, o.held_out, o.networks]


def _unpack(summary: np.ndarray, parquet: np.ndarray, *arrays: np.ndarray) -> Outcome:
    site, scores, left_out, years, failed = json.loads(summary.item())
    events = pd.read_parquet(io.BytesIO(parquet.tobytes()))
    return Outcome(site, scores, left_out, years, failed, events, *arrays)


def catchments_per_batch(settings: StudySettings) -> int:
    folds = 1 if settings.as_published else engine_for(settings.device).folds_per_batch
    return max(1, folds // settings.networks)


def analyse(catchments: Sequence[Catchment], settings: StudySettings) -> list[Outcome]:
    """Train, test and explain a batch of catchments, each stage as one job for the engine."""
    splits = [
        training.split(catchment, settings.folds, settings.seed, settings.as_published)
        for catchment in catchments
    ]
    networks = train([fold for folds in splits for fold in folds], settings)
    with engine_for(settings.device).session():
        return assess(catchments, splits, networks, settings)


def train(folds: Sequence[Fold], settings: StudySettings) -> np.ndarray:
    """The networks of each fold, next to each other."""
    engine, on_cpu = engine_for(settings.device), settings.device == "cpu"
    if settings.as_published:
        from floodxai.mechanisms.lstm import published

        one = partial(published.train, device=settings.device, memory_days=settings.memory_days)
        return np.stack(list((executor.map_processes if on_cpu else map)(one, folds)))
    starts = [training.pretrained()[start] for start in settings.starts]
    folds = [twin for fold in folds for twin in fold.repeated(settings.networks_per_fold)]

    def fine_tune(group: Sequence[Fold]) -> np.ndarray:
        own = [starts[fold.number % len(starts)] for fold in group]
        return training.fine_tune(group, own, engine, settings.steps, settings.memory_days)

    groups = [[fold] for fold in folds] if on_cpu else [list(folds)]
    with engine.session():
        return np.concatenate(list(executor.map_threads(fine_tune, groups)))


def assess(
    catchments: Sequence[Catchment],
    splits: Sequence[Sequence[Fold]],
    networks: np.ndarray,
    settings: StudySettings,
) -> list[Outcome]:
    """Score the networks on held-out days and, where they are good enough, explain the floods."""
    hydrographs = skill.simulate_held_out(
        catchments,
        splits,
        networks,
        engine_for(settings.device),
        memory_days=settings.memory_days,
        block_days=1 if settings.as_published else skill.BLOCK_DAYS,
    )
    ensembles = np.arange(len(networks)).reshape(len(catchments), -1)
    tested = list(map(partial(_tested, settings), catchments, splits, hydrographs))
    outcomes, days = [outcome for outcome, _ in tested], [own for _, own in tested]
    whose = np.arange(len(catchments)).repeat([len(own) for own in days])
    if not len(whose):
        return outcomes
    weather = [
        c.weather(own, settings.memory_days) for c, own in zip(catchments, days, strict=True)
    ]
    explanation = contributions.integrated_gradients(
        networks,
        ensembles[whose],
        np.concatenate(weather),
        np.stack([settings.baseline(catchment) for catchment in catchments])[whose],
        engine_for(settings.device),
        contributions.PAPER_STEPS if settings.as_published else contributions.STEPS,
    )
    for n in np.unique(whose):
        outcome = replace(outcomes[n], networks=networks[ensembles[n]])
        own = explanation.of(whose == n)
        outcomes[n] = _with_floods(outcome, catchments[n], days[n], weather[n], own, settings)
    return outcomes


def _tested(
    settings: StudySettings, catchment: Catchment, folds: Sequence[Fold], held_out: np.ndarray
) -> tuple[Outcome, np.ndarray]:
    """The scores, and the days of the floods that are to be explained."""
    year = floods.water_year(catchment, settings.first_month)
    days, skipped = floods.explainable(catchment, year, settings.recent_days)
    scores = skill.scores(catchment, folds, held_out, days) | {"year_start_month": year.first_month}
    if per_year := settings.peaks_per_year:
        days, skipped = floods.explainable(catchment, year, settings.recent_days, per_year)
        scores["threshold"] = pd.Series(catchment.discharge[days]).min()
    if not scores["nse"] > settings.min_nse:
        reason = f"held-out NSE not above {settings.min_nse:g}"
        return Outcome(catchment.site, scores, reason, held_out=held_out), days[:0]
    return Outcome(catchment.site, scores, _NO_FLOOD, skipped, held_out=held_out), days


def _with_floods(
    outcome: Outcome,
    catchment: Catchment,
    days: np.ndarray,
    weather: np.ndarray,
    explanation: DailyContributions,
    settings: StudySettings,
) -> Outcome:
    year, responds = floods.water_year(catchment, settings.first_month), explanation.responds
    events = floods.describe(catchment, days, settings.recent_days).assign(
        **floods.yearly_weather(catchment, days, year),
        held_out_peak=outcome.held_out[days],
        nse=outcome.scores["nse"],
        baseline_temperature=round(float(settings.baseline(catchment)[1]), 2),
        **contributions.columns(explanation, weather, settings.recent_days, catchment.names),
    )
    silent = {"no network responds to the weather before the flood": int((~responds).sum())}
    return replace(
        outcome,
        left_out=None if responds.any() else _NO_FLOOD,
        floods_left_out=dict(outcome.floods_left_out) | silent,
        events=events[responds],
        daily=explanation.daily.mean(axis=1)[responds],
    )
