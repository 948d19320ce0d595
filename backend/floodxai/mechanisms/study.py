"""From records to tested networks and explained floods, with every site accounted for."""

import io
import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from importlib.util import find_spec

import numpy as np
import pandas as pd

from floodxai.explain.explanation import PREFIX
from floodxai.learn.devices import pick_device
from floodxai.learn.scores import regression_scores
from floodxai.mechanisms import contributions
from floodxai.mechanisms.catchment import (
    RESPONSE_DAYS,
    Catchment,
    annual_maxima,
    describe_floods,
    windows,
)
from floodxai.mechanisms.lstm import FORCINGS, WINDOW_DAYS, Engine, engine_for, training
from floodxai.mechanisms.lstm.training import Fold
from floodxai.runtime import cluster, executor, feedback
from floodxai.runtime.checkpoints import Arrays, resumable
from floodxai.runtime.errors import FloodXAIError, require_deep
from floodxai.runtime.inputs import Device

_NO_FLOOD = "no usable annual flood"


@dataclass(frozen=True)
class StudySettings:
    preset: str = "default"
    folds: int = 10
    steps: int = training.STEPS
    seed: int = 0
    device: str = "cpu"
    min_nse: float = 0.5
    first_month: int = 1
    recent_days: int = RESPONSE_DAYS


@dataclass(frozen=True)
class Outcome:
    """A catchment's scores on held-out days, and its floods or why it is ``left_out``.

    ``daily`` is the networks' mean attribution, as (flood, day, forcing).
    """

    site: str
    scores: dict[str, float]
    left_out: str | None = None
    years_without_flood: dict[str, int] = field(default_factory=dict)
    failed: bool = False
    events: pd.DataFrame = field(default_factory=pd.DataFrame)
    daily: np.ndarray = field(default_factory=partial(np.empty, 0))


@dataclass(frozen=True)
class Study:
    """``sites`` has a row for every site, with ``left_out`` saying why where it has no floods."""

    sites: pd.DataFrame
    catchments: dict[str, Catchment]
    explained: dict[str, Outcome]

    def events(self) -> pd.DataFrame:
        return pd.concat([outcome.events for outcome in self.explained.values()], ignore_index=True)

    def all_daily(self) -> pd.DataFrame:
        return pd.concat(map(self.daily, self.explained), ignore_index=True)

    def daily(self, site: str) -> pd.DataFrame:
        """A row for each flood and day of its window, with the forcings and their attributions."""
        catchment, outcome = self.catchments[site], self.explained[site]
        days = catchment.dates.get_indexer(outcome.events["date"])
        weather = windows(catchment.forcings, days)
        table = {
            "site": site,
            "date": outcome.events["date"].to_numpy().repeat(WINDOW_DAYS),
            "days_before": np.tile(np.arange(WINDOW_DAYS)[::-1], len(days)),
        }
        for prefix, values in (("", weather), (PREFIX, outcome.daily)):
            table |= {prefix + name: values[..., n].ravel() for n, name in enumerate(FORCINGS)}
        return pd.DataFrame(table)


def choose_device(name: Device, preset: str, catchments: int) -> str:
    """Auto stays on the CPU for a few catchments, which are too small a batch for a GPU."""
    if preset == "paper":
        require_deep("The paper preset")
    elif name == "auto" and (catchments < 8 * executor.threads() or find_spec("torch") is None):
        return "cpu"
    return pick_device(name)


def run(catchments: list[Catchment], sites: pd.DataFrame, settings: StudySettings) -> Study:
    """Analyse the ``catchments`` that ``screen`` found fit among its ``sites``."""
    outcomes = analyse_all(catchments, settings)
    if all(outcome.failed for outcome in outcomes):
        first = outcomes[0]
        raise FloodXAIError(f"No catchment has a result. For {first.site}, {first.left_out}.")
    years_without_flood = Counter[str]()
    for outcome in outcomes:
        years_without_flood += Counter(outcome.years_without_flood)
        if outcome.failed:
            feedback.warn(f"Catchment {outcome.site} is left out: {outcome.left_out}.")
    scores = pd.DataFrame([o.scores for o in outcomes], [o.site for o in outcomes])
    reasons = pd.Series({o.site: o.left_out for o in outcomes}, dtype="str")
    sites = scores.reindex(sites.index).join(sites.fillna({"left_out": reasons}))
    for reason, count in sites["left_out"].value_counts().items():
        feedback.drop("catchments", count, str(reason))
    for reason, count in years_without_flood.items():
        feedback.drop("years", count, reason)
    explained = {outcome.site: outcome for outcome in outcomes if not outcome.left_out}
    if loose := sum((o.events["completeness_error"] >= 0.01).sum() for o in explained.values()):
        feedback.warn(f"The completeness error of {loose:,} of the floods is 1% or more.")
    return Study(sites, {catchment.site: catchment for catchment in catchments}, explained)


def analyse_all(catchments: Sequence[Catchment], settings: StudySettings) -> list[Outcome]:
    """Share the batches out, so that a stopped run resumes and a bad catchment spoils no other."""
    size = catchments_per_batch(settings)
    batches = [catchments[first : first + size] for first in range(0, len(catchments), size)]
    # With few catchments, the cores share each one's folds and no process need be started.
    many = len(batches) >= 4 * executor.threads() and settings.device == "cpu"
    mapper = executor.map_processes if many or cluster.in_use() else executor.map_in_turn
    what = "catchments" if size == 1 else "batches of catchments"
    done = resumable(mapper, partial(_attempt, settings=settings), batches, settings, what)
    return [_unpack(*arrays[i : i + 3]) for arrays in done for i in range(0, len(arrays), 3)]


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
    """As three arrays, which is what a checkpoint can hold."""
    summary = json.dumps([o.site, o.scores, o.left_out, o.years_without_flood, o.failed])
    return [np.array(summary), np.frombuffer(o.events.to_parquet(), np.uint8), o.daily]


def _unpack(summary: np.ndarray, parquet: np.ndarray, daily: np.ndarray) -> Outcome:
    site, scores, left_out, years, failed = json.loads(summary.item())
    events = pd.read_parquet(io.BytesIO(parquet.tobytes()))
    return Outcome(site, scores, left_out, years, failed, events, daily)


def catchments_per_batch(settings: StudySettings) -> int:
    folds = 1 if settings.preset == "paper" else engine_for(settings.device).folds_per_batch
    return max(1, folds // settings.folds)


def analyse(catchments: Sequence[Catchment], settings: StudySettings) -> list[Outcome]:
    """Train one batch's networks together, and then assess each catchment."""
    splits = [training.split(catchment, settings.folds, settings.seed) for catchment in catchments]
    networks = train([fold for folds in splits for fold in folds], settings)
    cases = list(zip(catchments, splits, np.split(networks, len(catchments)), strict=True))
    with engine_for(settings.device).session():
        return list(executor.map_threads(lambda case: assess(*case, settings), cases))


def train(folds: Sequence[Fold], settings: StudySettings) -> np.ndarray:
    engine, on_cpu = engine_for(settings.device), settings.device == "cpu"
    if settings.preset == "paper":
        one = partial(training.train_as_published, device=settings.device)
        return np.stack(list((executor.map_processes if on_cpu else map)(one, folds)))
    groups = [[fold] for fold in folds] if on_cpu else [list(folds)]
    several = partial(training.train, engine=engine, steps=settings.steps)
    with engine.session():
        return np.concatenate(list(executor.map_threads(several, groups)))


def assess(
    catchment: Catchment, folds: Sequence[Fold], networks: np.ndarray, settings: StudySettings
) -> Outcome:
    """Score the networks on held-out days and, if they are good enough, explain the floods."""
    site, engine = catchment.site, engine_for(settings.device)
    held_out = _simulate_held_out(catchment, folds, networks, engine)
    scores = _scores(catchment, folds, held_out)
    if not scores["nse"] > settings.min_nse:
        return Outcome(site, scores, f"mean test NSE not above {settings.min_nse:g}")
    days, skipped = annual_maxima(catchment, settings.first_month, settings.recent_days)
    if not len(days):
        return Outcome(site, scores, _NO_FLOOD, skipped)
    inputs = windows(catchment.forcings, days)
    steps = contributions.PAPER_STEPS if settings.preset == "paper" else contributions.STEPS
    explanation = contributions.integrated_gradients(networks, inputs, engine, steps)
    events = describe_floods(catchment, days, settings.first_month).assign(
        held_out_peak=held_out[days],
        unit=catchment.unit,
        nse=scores["nse"],
        **contributions.columns(explanation, inputs, settings.recent_days),
    )
    responds = (explanation.simulated != explanation.baseline).any(axis=1)
    skipped["no network responds to the weather before the flood"] += int((~responds).sum())
    left_out, daily = None if responds.any() else _NO_FLOOD, explanation.daily.mean(axis=1)
    return Outcome(site, scores, left_out, skipped, events=events[responds], daily=daily[responds])


def _simulate_held_out(
    catchment: Catchment, folds: Sequence[Fold], networks: np.ndarray, engine: Engine
) -> np.ndarray:
    """Each day's discharge from the network that never saw it, on a true 180-day window."""

    def simulate(index: int) -> np.ndarray:
        inputs = windows(catchment.forcings, folds[index].test_days)
        return engine.last_outputs(networks[index], inputs)

    simulated = np.full(len(catchment.discharge), np.nan)
    for fold, part in zip(folds, executor.map_threads(simulate, range(len(folds))), strict=True):
        simulated[fold.test_days] = part
    return simulated


def _scores(catchment: Catchment, folds: Sequence[Fold], held_out: np.ndarray) -> dict[str, float]:
    """The naive baseline is the training years' mean for the week of the year."""
    observed = catchment.discharge
    week = np.minimum(catchment.dates.day_of_year.to_numpy() // 7, 51)
    rows = []
    for fold in folds:
        test, known = fold.test_days, fold.training_days
        days = np.maximum(np.bincount(week[known], minlength=52), 1)
        normal = np.bincount(week[known], observed[known], 52) / days
        guesses = held_out[test], normal[week[test]]
        rows.append([regression_scores(observed[test], guess)["r2"] for guess in guesses])
    nse = pd.DataFrame(rows, columns=["lstm", "naive"])
    means = nse.mean()
    return {"nse": means["lstm"], "nse_sd": nse["lstm"].std(), "baseline_nse": means["naive"]}
