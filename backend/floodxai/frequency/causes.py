"""A curve for each flood mechanism, their mixture, and the mechanism behind a rare flood.

A year's largest flood has one mechanism, so its distribution is the mixture of theirs, weighted by
how often each occurs. A rare mechanism has too few floods for a fit of its own. Its L-moments are
therefore drawn towards those that the site's mechanisms have in common.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from floodxai.frequency.distributions import GEV, Moments, Parameters, l_moment_weights
from floodxai.frequency.gauged import Study
from floodxai.runtime import feedback
from floodxai.runtime.words import some_of

MIXTURE = "mixture"
FEWEST_CLASSIFIED = 10
RESAMPLES = 300
# In fewer of the resampled records than this, the leading mechanism is not a finding.
CLEAR_AGREEMENT = 0.75
# A mechanism's own mean, L-CV and L-skewness count half once it has this many floods to spare.
_PRIOR_FLOODS = np.array([3.0, 30.0, 100.0])
_SAME_FLOOD = pd.Timedelta(days=3)
_HALVINGS = 24


@dataclass(frozen=True)
class Mixture:
    """Each mechanism's GEV and its share of the years, as (record, mechanism, 1)."""

    shares: np.ndarray
    parameters: Parameters

    @classmethod
    def fit(cls, peaks: np.ndarray, mechanisms: np.ndarray, count: int) -> "Mixture":
        """From (record, flood) arrays of peaks in rising order, and of mechanisms' numbers."""
        belongs = mechanisms[:, None] == np.arange(count)[:, None]
        floods, rank = belongs.sum(axis=2), (belongs.cumsum(axis=2) - 1).clip(0)
        weights = np.zeros((peaks.shape[1] + 1, peaks.shape[1], 3))
        for size in np.unique(floods[floods > 0]):
            weights[size, :size] = l_moment_weights(size)[:, :3]
        own_peaks = belongs * peaks[:, None]
        mean, spread, third = np.einsum(
            "rmf,rmfk->krm", own_peaks, weights[floods[..., None], rank]
        )
        spread = np.maximum(spread, 1e-6 * peaks.mean())
        own = np.stack([mean, spread / np.maximum(mean, spread), (third / spread).clip(-1, 1)])
        # A moment of order k needs k floods before it says anything.
        evidence = (floods - np.arange(3)[:, None, None]).clip(0)
        common = (own * evidence).sum(axis=2, keepdims=True) / evidence.sum(
            axis=2, keepdims=True
        ).clip(1)
        credibility = evidence / (evidence + _PRIOR_FLOODS[:, None, None])
        mean, l_cv, skew = (common + credibility * (own - common))[..., None]
        largest = own_peaks.max(axis=2, keepdims=True)
        moments = Moments(mean, mean * l_cv.clip(1e-6), skew)
        moments = GEV.reaching(moments, largest, floods[..., None].clip(1))
        return cls(floods[..., None] / peaks.shape[1], GEV.match(moments))

    def exceedance(self, flow: np.ndarray) -> np.ndarray:
        """The chance that a year's largest flood is of each mechanism, and above each flow."""
        return self.shares * (1 - GEV.cdf(flow, self.parameters))

    def discharge(self, chance: np.ndarray) -> np.ndarray:
        """The flow that is exceeded with each chance, as (record, 1, chance)."""
        each = GEV.quantile(1 - chance, self.parameters)
        low, high = each.min(axis=1, keepdims=True), each.max(axis=1, keepdims=True)
        for _ in range(_HALVINGS):
            middle = (low + high) / 2
            is_below = self.exceedance(middle).sum(axis=1, keepdims=True) > chance
            low, high = np.where(is_below, middle, low), np.where(is_below, high, middle)
        return low

    def own_discharge(self, chance: np.ndarray) -> np.ndarray:
        """The same of each mechanism alone; NaN if it makes too few of the annual floods."""
        stays_below = 1 - chance / self.shares
        return GEV.quantile(np.where(stays_below > 0, stays_below, np.nan), self.parameters)

    def causes(self, chance: np.ndarray) -> np.ndarray:
        """Each mechanism's share of the floods that reach the flow of each chance."""
        exceedance = self.exceedance(self.discharge(chance))
        return exceedance / exceedance.sum(axis=1, keepdims=True)


class Causes(NamedTuple):
    """``curves`` has a row for each site, mechanism and return period, and ``sites`` the verdicts.

    ``floods`` are those classified, and ``mechanisms`` gives that of each of the study's floods.
    """

    curves: pd.DataFrame
    sites: pd.DataFrame
    floods: pd.DataFrame
    mechanisms: pd.Series

    def leading(self) -> pd.DataFrame:
        """The likeliest ``mechanism`` and its ``mechanism_share``, by site and return period."""
        own = self.curves[self.curves["mechanism"] != MIXTURE].sort_values("share", kind="stable")
        own = own.drop_duplicates(["site", "return_period"], keep="last")
        own = own.set_index(["site", "return_period"])[["mechanism", "share"]]
        return own.rename(columns={"share": "mechanism_share"})


def find_causes(found: Study, events: pd.DataFrame) -> Causes | None:
    """``events`` has a flood a year with its ``mechanism``. None if no site has enough of them."""
    classified, mechanisms = _on_the_curves_scale(events, found.floods)
    curves, verdicts = [], {}
    for site, own in classified.groupby("site"):
        if len(own) >= FEWEST_CLASSIFIED:
            table, verdicts[site] = _causes_at(str(site), own.sort_values("peak"), found)
            curves.append(table)
    if lacking := [site for site in found.floods["site"].unique() if site not in verdicts]:
        feedback.warn(
            f"No cause is given for {some_of(lacking)}: the events have under "
            f"{FEWEST_CLASSIFIED} annual floods there, or none on the dates of the record's."
        )
    if not curves:
        return None
    sites = pd.DataFrame.from_dict(verdicts, "index")
    return Causes(pd.concat(curves, ignore_index=True), sites, classified, mechanisms)


def _on_the_curves_scale(
    events: pd.DataFrame, floods: pd.DataFrame
) -> tuple[pd.DataFrame, pd.Series]:
    """The events with a ``peak`` like those of ``floods``, and the mechanism of each of those.

    The events may be runoff or daily means, and of other years. One that is among the floods takes
    that peak, and the others are scaled as those are. Floods without dates are matched by year.
    """
    floods = floods.loc[floods["peak"] > 0, ["site", "date", "year", "peak"]].reset_index(
        names="flood"
    )
    pairs = events.reset_index(names="event").merge(floods, on="site", suffixes=("", "_own"))
    is_near = (pairs["date"] - pairs["date_own"]).abs() <= _SAME_FLOOD
    pairs = pairs[is_near | (pairs["date_own"].isna() & (pairs["year"] == pairs["year_own"]))]
    pairs = (
        pairs.sort_values("observed_peak", ascending=False)
        .drop_duplicates("flood")
        .drop_duplicates("event")
    )
    ratio = (pairs["peak"] / pairs["observed_peak"]).groupby(pairs["site"]).median()
    scaled = events["observed_peak"] * events["site"].map(ratio)
    peak = pairs.set_index("event")["peak"].reindex(events.index).fillna(scaled)
    return events.assign(peak=peak).dropna(subset="peak"), pairs.set_index("flood")["mechanism"]


def _causes_at(site: str, floods: pd.DataFrame, found: Study) -> tuple[pd.DataFrame, dict]:
    periods, checks = found.settings.return_periods, found.sites.loc[site]
    numbers, names = pd.factorize(floods["mechanism"], sort=True)
    peaks, design = floods["peak"].to_numpy(), periods.searchsorted(found.settings.design_period)
    chance = np.minimum(1 / (periods * (1 - checks["dry_years"] / checks["years"])), 1 - 1e-9)
    mixture = Mixture.fit(peaks[None], numbers[None], len(names))
    generator = np.random.default_rng(found.settings.seed)
    drawn = np.sort(generator.integers(0, len(peaks), (RESAMPLES, len(peaks))), axis=1)
    resampled = Mixture.fit(peaks[drawn], numbers[drawn], len(names)).causes(chance)
    # One fit can give nearly all rare floods to a mechanism on the strength of a single flood.
    shares = resampled.mean(axis=0)
    flows = np.vstack([mixture.own_discharge(chance)[0], mixture.discharge(chance)[0]])
    table = {
        "site": site,
        "mechanism": np.repeat([*names, MIXTURE], len(periods)),
        "return_period": np.tile(periods, len(names) + 1),
        "discharge": flows.ravel(),
        "share": np.append(shares, np.ones(len(periods))),
        "floods": np.repeat([*np.bincount(numbers), len(peaks)], len(periods)),
    }
    leader, counts = shares[:, design].argmax(), np.bincount(numbers)
    # A tie in ordinary years is no difference.
    usual = leader if counts[leader] == counts.max() else counts.argmax()
    verdict = {
        "design_mechanism": names[leader],
        "design_mechanism_share": shares[leader, design],
        "design_mechanism_agreement": (resampled[..., design].argmax(axis=1) == leader).mean(),
        "usual_mechanism": names[usual],
        "usual_mechanism_share": counts[usual] / len(peaks),
        "mechanism_differs": bool(leader != usual),
        "mixture_discharge": flows[-1, design],
        "classified_floods": len(peaks),
    }
    return pd.DataFrame(table), verdict
