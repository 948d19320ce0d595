"""What the other gauges say of a gauge's onset, from how their past onsets went together.

A year's onsets are one draw from a normal distribution with a shrunken covariance. A gauge that has
started fixes its own. One that has not still speaks: a river that is creeping up is days from its
onset, and one that lies flat is not. Expectation propagation joins that evidence.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
import pandas as pd
from pydantic import Field, FiniteFloat

from floodxai.learn.model_file import Record
from floodxai.onset.normals import Gauge

# The signs that a river is about to rise. Each is held within its range.
SIGNS = {
    "height_for_flood": lambda share: np.arcsinh(share.clip(-0.05, 0.3) / 0.02),
    "recent_rise": lambda share: np.sqrt(share.clip(0, 1.5)),
    "change_1d": lambda share: np.arcsinh(share.clip(-0.05, 0.1) / 0.007),
    "change_3d": lambda share: np.arcsinh(share.clip(-0.1, 0.2) / 0.02),
    "ice_broken": lambda seen: seen,
    "ice_gone": lambda seen: seen,
}
ICE_SIGNS = ["ice_broken", "ice_gone"]
RIVER_SIGNS = [name for name in SIGNS if name not in ICE_SIGNS]
# Those that are also averaged over the linked gauges.
LINKED = {name: f"linked_{name}" for name in ("height_for_flood", "change_3d", "ice_broken")}

# Correlations are drawn towards their mean, and variances to theirs, by this many years.
_CORRELATION_PRIOR, _VARIANCE_PRIOR = 15, 4
# A gauge counts as linked by this power of the correlation.
_LINK_POWER = 4
# A start is plainer news than a sign of one, so it is named unless that pulls this much harder.
_START_PROMINENCE = 3
_STAGES = 8
# The waits, in days from a river's last reading, that the stages tell apart.
_FIRST_WAIT, _LAST_WAIT = -8, 22
# The onsets over which evidence is summed, in days from the gauge's mean.
_DAYS_LATE = np.arange(-80, 81)
_LEAST_LIKELIHOOD = 0.005
_ROUNDS, _DAMPING = 5, 0.4

_Likelihoods = Annotated[
    list[Annotated[float, Field(gt=0, le=2)]],
    Field(min_length=_LAST_WAIT - _FIRST_WAIT + 1, max_length=_LAST_WAIT - _FIRST_WAIT + 1),
]


def signs(cases: pd.DataFrame) -> np.ndarray:
    """(case, sign), with NaN where the gauge does not show it."""
    return np.column_stack([scale(cases[name].to_numpy()) for name, scale in SIGNS.items()])


class Stages(Record):
    """Sorts rivers that have not started by how near their rise looks.

    Attributes:
        weights: Of the signs, for a score that grows with the wait.
        edges: The scores between the stages.
        likelihood: The chance of seeing each stage, at each true wait.
    """

    weights: Annotated[list[FiniteFloat], Field(min_length=len(SIGNS), max_length=len(SIGNS))]
    edges: Annotated[list[FiniteFloat], Field(min_length=_STAGES - 1, max_length=_STAGES - 1)]
    likelihood: Annotated[list[_Likelihoods], Field(min_length=_STAGES, max_length=_STAGES)]

    @classmethod
    def fit(cls, cases: pd.DataFrame) -> Self:
        """From cases with their ``observed`` onset, those that have started included."""
        from scipy.ndimage import gaussian_filter1d

        cases = cases[cases["started"] | cases["height_for_flood"].notna()]
        wait = (cases["observed"] - cases["seen_day"]).to_numpy(int)
        waiting, x = ~cases["started"].to_numpy(), np.nan_to_num(signs(cases))
        weights, edges = np.zeros(len(SIGNS)), np.zeros(_STAGES - 1)
        if (soon := waiting & (wait <= _LAST_WAIT / 2)).any():
            near = waiting & (wait <= _LAST_WAIT)
            centred = x[near] - x[near].mean(axis=0)
            ridge = centred.T @ centred + 10 * np.eye(len(SIGNS))
            weights = np.linalg.solve(ridge, centred.T @ np.log(wait[near].clip(-1) + 3))
            edges = np.quantile(x[soon] @ weights, np.arange(1, _STAGES) / _STAGES)
        stage = np.where(waiting, np.searchsorted(edges, x @ weights), _STAGES)
        counts = np.zeros((_STAGES + 1, _LAST_WAIT - _FIRST_WAIT + 1))
        np.add.at(counts, (stage, wait.clip(_FIRST_WAIT, _LAST_WAIT) - _FIRST_WAIT), 1)
        shares = gaussian_filter1d(counts / counts.sum(axis=0).clip(1), 1, mode="nearest")
        likelihood = (shares[:_STAGES] + _LEAST_LIKELIHOOD).round(5)
        return cls(weights=weights.tolist(), edges=edges.tolist(), likelihood=likelihood.tolist())

    def evidence(self, cases: pd.DataFrame, onsets: np.ndarray) -> np.ndarray:
        """How likely what each gauge shows would be, under each of its (case, day) onsets."""
        stage = np.searchsorted(self.edges, np.nan_to_num(signs(cases)) @ self.weights)
        waits = (onsets - cases["seen_day"].to_numpy()[:, None]).clip(_FIRST_WAIT, _LAST_WAIT)
        evidence = np.array(self.likelihood)[stage[:, None], waits - _FIRST_WAIT]
        evidence[cases["height_for_flood"].isna() | cases["started"]] = 1
        start = cases["started_day"].to_numpy().clip(onsets[:, 0], onsets[:, -1])
        # A start is mostly within two days of the final onset, but a false one can be far from it.
        miss = onsets[np.isfinite(start)] - start[np.isfinite(start), None]
        near, far = (np.exp(-0.5 * (miss / days) ** 2) for days in (2, 6))
        evidence[np.isfinite(start)] = 0.9 * near + 0.05 * far + 1e-4
        return evidence


@dataclass(frozen=True)
class Network:
    """The gauges' onsets as a factor model, with a factor for each past year.

    That is the shrunken covariance itself, at a cost that grows only with the number of gauges.
    """

    departures: pd.DataFrame
    mean: pd.Series
    deviation: pd.Series

    @classmethod
    def of(cls, gauges: Mapping[str, Gauge]) -> Self:
        onsets = pd.DataFrame({site: pd.Series(g.onsets, g.years) for site, g in gauges.items()})
        count, variance = onsets.count(), onsets.var().fillna(0)
        variance = (count * variance + _VARIANCE_PRIOR * variance.mean()) / (
            count + _VARIANCE_PRIOR
        )
        return cls(onsets - onsets.mean(), onsets.mean(), np.sqrt(variance).clip(lower=1))

    def loadings(self, sites: np.ndarray, without_year: int) -> np.ndarray:
        """(gauge, factor), whose product with itself is the correlation between two gauges."""
        past = self.departures.to_numpy()[self.departures.index != without_year]
        past = past[:, self.departures.columns.get_indexer(sites)]
        known = np.isfinite(past)
        past = np.nan_to_num(past - np.nansum(past, axis=0) / known.sum(axis=0).clip(1)).T
        unit = past / np.linalg.norm(past, axis=1, keepdims=True).clip(1e-9)
        pairs = max(len(sites) * (len(sites) - 1), 1)
        common = np.clip(((unit.sum(axis=0) ** 2).sum() - (unit**2).sum()) / pairs, 0, 0.95)
        own = (known.sum(axis=0) / (known.sum(axis=0) + _CORRELATION_PRIOR))[:, None]
        return np.hstack([np.sqrt(own) * unit, np.sqrt((1 - own) * common)])


def with_links(cases: pd.DataFrame, gauges: Mapping[str, Gauge], stages: Stages) -> pd.DataFrame:
    """Add what the other gauges say to cases with a ``site``, a ``year`` and ``is_south``.

    ``other_gauges`` is the days by which they move the expected onset, and ``leading_gauge`` the
    one that moves it most. A year's own onsets play no part in its links.
    """
    network = Network.of(gauges)
    cases = cases.assign(
        mean_onset=cases["site"].map(network.mean), deviation=cases["site"].map(network.deviation)
    )
    mean_onset = cases["mean_onset"].to_numpy()[:, None]
    onsets = mean_onset.round().astype(int) + _DAYS_LATE
    evidence = stages.evidence(cases, onsets)
    shown = signs(cases)[:, [list(SIGNS).index(name) for name in LINKED]]
    site, issue_day = cases["site"].to_numpy(), cases["issue_day"].to_numpy()
    deviation, days_late = cases["deviation"].to_numpy(), onsets - mean_onset
    shift, linked = np.zeros(len(cases)), np.full(shown.shape, np.nan)
    leading = np.full(len(cases), None)
    prominence = np.where(cases["started_day"].notna(), _START_PROMINENCE, 1)
    for (year, _), rows in cases.groupby(["year", "is_south"]).indices.items():
        # Every gauge of a year has a case on every issue day.
        grid = rows[np.argsort(issue_day[rows], kind="stable")].reshape(-1, len(set(site[rows])))
        sites = site[grid[0]]
        if len(sites) < 2:
            continue
        loadings = network.loadings(sites, year)
        pulls = _pulls(loadings, days_late[grid] / deviation[grid, None], evidence[grid])
        total = pulls.sum(axis=2)
        # The climbing sun cuts a late spring short, and nothing so limits an early one.
        shift[grid] = np.where(total > 0, np.tanh(total), total) * deviation[grid]
        leading[grid] = sites[(pulls * total[..., None] * prominence[grid][:, None]).argmax(axis=2)]
        strength = (loadings @ loadings.T).clip(0) ** _LINK_POWER * (1 - np.eye(len(sites)))
        weight = strength @ np.isfinite(shown[grid])
        means = strength @ np.nan_to_num(shown[grid]) / (weight + 0.05)
        linked[grid] = np.where(weight > 0, means, np.nan)
    return cases.assign(
        other_gauges=np.where(shift == 0, np.nan, shift),
        leading_gauge=leading,
        linked_rise=0.02 * np.sinh(linked[:, 0]),
        **dict(zip(LINKED.values(), linked.T, strict=True)),
    )


def _pulls(loadings: np.ndarray, lateness: np.ndarray, evidence: np.ndarray) -> np.ndarray:
    """(day, gauge, other gauge): how far each other gauge moves a gauge's expected lateness.

    ``lateness`` is in standard deviations and, like ``evidence``, by (day, gauge, onset).
    """
    own_variance = 1 - (loadings**2).sum(axis=1)
    # Each gauge's evidence is stood in for by a normal with this precision, and mean × precision.
    precision, pull = np.zeros((2, *lateness.shape[:2]))
    speaks = np.ptp(evidence, axis=2) > 0
    for remaining in range(_ROUNDS, -1, -1):
        passed_on = 1 / (1 + precision * own_variance)
        factor_precision = (loadings.T * (precision * passed_on)[:, None]) @ loadings
        reach = loadings @ np.linalg.inv(factor_precision + np.eye(loadings.shape[1]))
        shared_variance = (reach * loadings).sum(axis=2)
        # Dividing by this takes a gauge's own evidence out of what the factors say of it.
        others = 1 - precision * passed_on * shared_variance
        if not remaining:
            break
        shared_mean = (reach @ ((pull * passed_on) @ loadings)[..., None])[..., 0]
        mean = (shared_mean - shared_variance * pull * passed_on) / others
        variance = shared_variance / others + own_variance
        surprise = 0.5 * (lateness - mean[..., None]) ** 2 / variance[..., None]
        chances = np.exp(surprise.min(axis=2, keepdims=True) - surprise) * evidence
        chances /= chances.sum(axis=2, keepdims=True)
        new_mean = (chances * lateness).sum(axis=2)
        new_variance = ((chances * lateness**2).sum(axis=2) - new_mean**2).clip(0.02, variance)
        precision += (1 - _DAMPING) * (speaks * (1 / new_variance - 1 / variance) - precision)
        pull += (1 - _DAMPING) * (speaks * (new_mean / new_variance - mean / variance) - pull)
    pulls = (reach @ loadings.T) * (pull * passed_on)[:, None, :] / others[..., None]
    return pulls * (1 - np.eye(len(loadings)))
