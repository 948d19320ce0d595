import numpy as np
import pandas as pd
import pytest
from scipy import stats

import floodxai


@pytest.fixture(scope="session")
def region():
    """Simulated gauges. Floods follow area and rain, and are larger around 47° N, 6° E."""
    generator, count = np.random.default_rng(0), 80
    sites = pd.DataFrame(
        {
            "site": [f"{number:03}" for number in range(count)],
            "latitude": generator.uniform(44, 50, count),
            "longitude": generator.uniform(0, 9, count),
            "area_km2": generator.lognormal(4.5, 0.9, count),
            "rain_mm": generator.uniform(600, 1800, count),
            "forest": generator.uniform(0, 1, count),
        }
    )
    bump = np.exp(-((sites.latitude - 47) ** 2 + (sites.longitude - 6) ** 2) / 3)
    size = 0.4 * sites.area_km2**0.8 * (sites.rain_mm / 1000) ** 1.5 * (1 + 1.5 * bump)
    size *= generator.lognormal(0, 0.1, count)
    growth = stats.genextreme.rvs(-0.1, 1, 0.3, (count, 40), random_state=generator).clip(0.05)
    peaks = pd.DataFrame(
        {
            "site": sites.site.repeat(40).to_numpy(),
            "date": np.tile(pd.date_range("1980-01-01", periods=40, freq="YS"), count),
            "peak": (size.to_numpy()[:, None] * growth).ravel(),
        }
    )
    return sites, peaks


@pytest.fixture(scope="session")
def trained(region):
    sites, peaks = region
    return floodxai.train_frequency_model(peaks=peaks, sites=sites)
