"""The water balance against exact answers."""

import numpy as np
import pytest
from scipy import ndimage

from floodxai.terrain.pools.balance import WEIR, simulate
from floodxai.terrain.pools.graph import find_pools

CELL_M = (2.0, 2.0)


def hours_of(value, hours):
    return np.full(round(12 * hours), float(value))


def greatest_depth(ground, pools, flood):
    return pools.depth(flood.peak, ground, pools.label)


def diked_polder(crest=2.0):
    """Sea in the west, a dike, and flat land at 0 m with high ground on its other sides."""
    ground = np.pad(np.zeros((40, 60), np.float32), 1, constant_values=9)
    ground[1:-1, 5] = crest
    sea = np.zeros(ground.shape, bool)
    sea[1:-1, 1] = True
    return ground, find_pools(ground, CELL_M, sea)


def rough_coast(seed):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(70, 90)), 3)
    ground = (4 * noise + np.linspace(-0.5, 2.5, 90)).astype(np.float32)
    sea = np.zeros(ground.shape, bool)
    sea[:, 0] = True
    return ground, sea, find_pools(ground, CELL_M, sea)


def test_a_bowl_fills_to_its_exact_level():
    rows, cols = np.mgrid[-50:51, -50:51] * 2.0
    curvature = 4e-4
    ground = (curvature * (rows**2 + cols**2)).astype(np.float32)
    pools = find_pools(ground, CELL_M)
    flood = simulate(pools, np.append(hours_of(50, 1), hours_of(0, 3)), drainage_mm_h=0)
    # A paraboloid holds pi h² / (2 curvature).
    exact = np.sqrt(2 * curvature * 0.05 * ground.size * 4 / np.pi)
    assert greatest_depth(ground, pools, flood)[50, 50] == pytest.approx(exact, abs=0.005)


def test_a_pond_falls_at_the_rate_of_drainage():
    ground = np.pad(np.zeros((10, 10), np.float32), 1, constant_values=1)
    rain = np.append(hours_of(110, 1), hours_of(0, 5))
    levels = simulate(find_pools(ground, CELL_M), rain, drainage_mm_h=10, watched=[0]).levels
    assert levels[11, 0] == pytest.approx(0.1 * 144 / 100, abs=1e-3)
    assert levels[11, 0] - levels[-1, 0] == pytest.approx(0.05, abs=1e-4)


def test_land_behind_a_dike_is_dry_until_it_is_overtopped():
    ground, pools = diked_polder()
    for peak, expected in ((1.99, 0), (2.3, 2.3)):
        tide = np.append(np.linspace(0, peak, 24), hours_of(peak, 6))
        flood = simulate(pools, 0 * tide, tide, drainage_mm_h=0)
        behind = greatest_depth(ground, pools, flood)[1:-1, 6:-1]
        assert behind == pytest.approx(expected, abs=0.02 if expected else 0)


def test_a_dike_passes_what_a_weir_does():
    ground, pools = diked_polder()
    tide = np.append(hours_of(2, 1), hours_of(2.05, 0.5))
    flood = simulate(pools, 0 * tide, tide, drainage_mm_h=0)
    behind = greatest_depth(ground, pools, flood)[1:-1, 6:-1]
    assert 4 * behind.sum() == pytest.approx(WEIR * 80 * 0.05**1.5 * 1800, rel=0.1)


def test_a_high_tide_slows_the_drains():
    ground, pools = diked_polder()
    rain = hours_of(20, 2)
    low, high = (simulate(pools, rain, hours_of(sea, 2), drainage_mm_h=20) for sea in (-1, 1))
    assert greatest_depth(ground, pools, low)[20, 30] == 0
    assert greatest_depth(ground, pools, high)[20, 30] >= 0.04


@pytest.mark.parametrize("seed", range(4))
def test_mass_is_conserved(seed):
    rain = np.random.default_rng(seed).exponential(30, 72)
    tide = 2 * np.sin(np.linspace(0, 4, 72))
    flood = simulate(rough_coast(seed)[2], rain, tide, drainage_mm_h=10)
    assert flood.rain_m3 == pytest.approx(rain.sum() / 12_000 * 70 * 89 * 4)
    assert flood.stored_m3 == pytest.approx(flood.rain_m3 + flood.inflow_m3 - flood.drained_m3)


@pytest.mark.parametrize("seed", range(4))
def test_a_still_sea_covers_the_ground_that_is_joined_to_it(seed):
    ground, sea, pools = rough_coast(seed)
    flood = simulate(pools, hours_of(0, 1), hours_of(1.2, 1), drainage_mm_h=0)
    joined = ndimage.binary_propagation(sea, mask=sea | (ground < 1.2))
    exact = np.where(joined, 1.2 - ground, 0)
    assert greatest_depth(ground, pools, flood)[~sea] == pytest.approx(exact[~sea], abs=0.05)


@pytest.mark.parametrize("seed", range(4))
def test_more_rain_or_sea_floods_more(seed):
    ground, _, pools = rough_coast(seed)
    wave = np.sin(np.linspace(0, np.pi, 72))

    def flooded(rain_mm_h, tide_m):
        flood = simulate(pools, rain_mm_h * wave**8, tide_m * wave, drainage_mm_h=10)
        return np.sum(greatest_depth(ground, pools, flood) >= 0.15)

    assert (np.diff([flooded(rain, 0.5) for rain in (0, 20, 40, 80, 160, 500)]) > 0).all()
    assert (np.diff([flooded(30, tide) for tide in np.arange(0, 2.6, 0.25)]) > 0).all()
