"""One gauge's frequency curve, and its interval.

The interval is fiducial. A record is a set of chances, one for each year, put through the river's
distribution. So for each of many random sets of chances, one distribution gives exactly the
observed moments, and the spread of those distributions is the interval. A bootstrap instead takes
the fitted shape for the true one, and is too narrow for rare floods.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
from scipy import special

from floodxai.frequency.distributions import Distribution, Moments, Parameters
from floodxai.runtime.errors import InputError

RETURN_PERIODS = (2, 5, 10, 25, 50, 100, 200)
SHORTEST_PERIOD, LONGEST_PERIOD, MOST_PERIODS = 1.01, 10_000, 100
COVERAGE = 0.9
DRAWS = 2000
FEWEST_FLOODS = 5
_CHANCES, _DRY_SHARES = 4096, 40
_LEAST_CHANCE = 1e-9


@dataclass(frozen=True)
class Curve:
    """A distribution of the years with flow, beside the share of years without.

    ``moments`` are the record's, unless the skew was raised to make room for its largest flood.
    """

    distribution: Distribution
    moments: Moments
    parameters: Parameters
    floods: int
    dry_years: int
    skew_raised: bool

    @classmethod
    def fit(cls, peaks: np.ndarray, distribution: Distribution) -> "Curve":
        """``peaks`` has one value a year, of which at least three differ and are above zero."""
        floods = np.sort(peaks[peaks > 0])
        own = distribution.moments(distribution.scaled(floods))
        moments = distribution.reaching(own, floods[-1], len(floods))
        parameters, dry_years = distribution.match(moments), len(peaks) - len(floods)
        is_raised = bool(moments.skew > own.skew)
        return cls(distribution, moments, parameters, len(floods), dry_years, is_raised)

    @property
    def dry_share(self) -> float:
        return self.dry_years / (self.floods + self.dry_years)

    def discharge(self, return_periods: np.ndarray) -> np.ndarray:
        chance = _chance_given_flow(return_periods, self.dry_share)
        return self.distribution.quantile(chance, self.parameters) * (chance > _LEAST_CHANCE)

    def return_period(self, peaks: np.ndarray) -> np.ndarray:
        """In years. A peak too rare for the floating point has none."""
        exceeded = (1 - self.dry_share) * (1 - self.distribution.cdf(peaks, self.parameters))
        return np.where(peaks > 0, 1 / np.where(exceeded > 0, exceeded, np.nan), 1)

    def interval(self, return_periods: np.ndarray, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """The ends of the 90% interval of ``discharge``. They depend on no other gauge."""
        family, draws = self.distribution, np.arange(DRAWS)
        simulated = _simulated_moments(family, self.floods, seed)
        below, part = self._matching_shapes(simulated.skew)
        chances = _chance_given_flow(return_periods[:, None], self._possible_dry_shares())
        standard = family.standard(chances[..., None], family.shapes).reshape(len(chances), -1)
        dry = draws % chances.shape[1]

        def spreads_above_mean(shape: np.ndarray) -> np.ndarray:
            own = shape * DRAWS + draws
            above = standard.take(dry * len(family.shapes) + shape, axis=1) - simulated.mean.take(
                own
            )
            return above / simulated.spread.take(own)

        factor = (1 - part) * spreads_above_mean(below) + part * spreads_above_mean(below + 1)
        flows = family.flow(self.moments.mean + self.moments.spread * factor)
        flows = np.sort(flows * (chances > _LEAST_CHANCE).take(dry, axis=1), axis=1)
        outside, middle = round(DRAWS * (1 - COVERAGE) / 2), self.discharge(return_periods)
        return np.minimum(flows[:, outside], middle), np.maximum(flows[:, -1 - outside], middle)

    def _matching_shapes(self, skews: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where among the family's shapes each draw has the observed skew: after which one, and
        how far towards the next. ``skews`` are as (shape, draw), and rise with the shape."""
        family, draws, last = self.distribution, np.arange(DRAWS), len(skews) - 2
        below = ((skews < self.moments.skew).sum(axis=0) - 1).clip(0, last)
        first, second = skews[below, draws], skews[below + 1, draws]
        place = below + ((self.moments.skew - first) / np.maximum(second - first, 1e-12)).clip(0, 1)
        # A short record cannot rule out a tail that no river has. It gets one only if it shows it.
        place = np.minimum(
            place, max(family.place(family.heaviest), family.place(self.parameters.shape) + 2)
        )
        below = place.astype(int).clip(0, last)
        return below, place - below

    def _possible_dry_shares(self) -> np.ndarray:
        """Even steps through Jeffreys' posterior. A river that never ran dry is taken not to."""
        if not self.dry_years:
            return np.zeros(1)
        return special.betaincinv(self.dry_years + 0.5, self.floods + 0.5, _even(_DRY_SHARES))


def checked_periods(return_periods: Sequence[float]) -> np.ndarray:
    """In rising order and each once; the usual ones if none is given."""
    periods = np.unique(
        np.asarray(return_periods if np.size(return_periods) else RETURN_PERIODS, float)
    )
    if (
        not (periods[0] >= SHORTEST_PERIOD and periods[-1] <= LONGEST_PERIOD)
        or len(periods) > MOST_PERIODS
    ):
        raise InputError(
            f"Give up to {MOST_PERIODS} return periods of {SHORTEST_PERIOD} to {LONGEST_PERIOD:,} "
            "years. The flood with a chance of 1% a year has a return period of 100."
        )
    return periods


def plotting_periods(peaks: np.ndarray) -> np.ndarray:
    """Each peak's return period from its rank alone, by Gringorten's plotting position."""
    rank = np.argsort(np.argsort(-peaks, kind="stable")) + 1
    return (len(peaks) + 0.12) / (rank - 0.44)


def _chance_given_flow(return_periods: np.ndarray, dry_share: float | np.ndarray) -> np.ndarray:
    """The chance that a year with flow stays below the flood of each return period."""
    return np.maximum(1 - 1 / (return_periods * (1 - dry_share)), _LEAST_CHANCE)


def _even(count: int) -> np.ndarray:
    return (np.arange(count) + 0.5) / count


@cache
def _standard_values(family: Distribution) -> np.ndarray:
    return family.standard(_even(_CHANCES), family.shapes[:, None])


@lru_cache(maxsize=128)
def _simulated_moments(family: Distribution, count: int, seed: int) -> Moments:
    """As (shape, draw). They depend on the record's length alone, so gauges share them."""
    generator = np.random.default_rng([seed, count])
    chances = np.sort(generator.integers(0, _CHANCES, (DRAWS, count), np.int16), axis=1).astype(
        np.intp
    )
    by_shape = [family.moments(values.take(chances)) for values in _standard_values(family)]
    return Moments(*np.stack(by_shape, axis=1))
