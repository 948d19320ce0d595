import numpy as np

from floodxai.series import snow


def test_snow_melts_by_degree_days_until_none_is_left():
    temperature = np.array([5, -3, -1, np.nan, 2, 4, 4])
    precipitation = np.array([9, 10, np.nan, 0, 7, 0, 0])
    np.testing.assert_array_equal(snow.melt(temperature, precipitation), [0, 0, 0, np.nan, 6, 4, 0])
    halves = snow.melt(temperature, precipitation, step_days=0.5)
    np.testing.assert_array_equal(halves, [0, 0, 0, np.nan, 3, 6, 1])
