"""Which gauges take the weather of a point, such as NASA POWER and Open-Meteo give."""

import numpy as np
import pandas as pd

from floodxai.runtime import feedback

# Half the diagonal of one of NASA POWER's cells is at most 45 km.
WEATHER_REACH_KM = 45


def gauges_of_points(points: pd.DataFrame, gauges: pd.DataFrame) -> dict[str, list[str]]:
    """The gauges to which each point is the nearest. Files of one place all serve them."""
    import pyproj

    earth = pyproj.Geod(ellps="WGS84")
    latitudes, longitudes = points[["latitude", "longitude"]].to_numpy(float).T
    placed = gauges.reindex(columns=["site", "latitude", "longitude"]).dropna()
    served: dict[str, list[str]] = {}
    for site, latitude, longitude in placed.itertuples(index=False):
        here = np.full_like(longitudes, longitude), np.full_like(latitudes, latitude)
        distance_km = earth.inv(*here, longitudes, latitudes)[2] / 1000
        if (nearest := distance_km.min()) <= WEATHER_REACH_KM:
            for point in points["site"][distance_km == nearest].unique():
                feedback.say(f"Site {site} takes the weather of {point}, {nearest:.0f} km away.")
                served.setdefault(point, []).append(site)
    return served
