"""The nine factors of Xie et al. 2025 (doi:10.21203/rs.3.rs-7476416/v1), and its constants."""

from floodxai.learn.model_file import Feature

RAIN = (
    Feature(name="Max_1HR", label="Peak hourly rain", unit="mm"),
    Feature(name="Max_1HR_2", label="Rain in the 2 hours before the peak", unit="mm"),
    Feature(name="Max_1HR_72", label="Rain in the 72 hours before the peak", unit="mm"),
    Feature(name="RH_Count", label="Hours of rain", unit="h"),
)
TIDE = (
    Feature(name="Max_1TD", label="Peak tide", unit="m"),
    Feature(name="TD_Count", label="Hours of high tide", unit="h"),
)
TERRAIN = (
    Feature(name="EV", label="Elevation", unit="m"),
    Feature(name="DTW", label="Depth to water", unit="cm"),
    Feature(name="TWI", label="Topographic wetness index"),
)
FEATURES = (*RAIN, *TIDE, *TERRAIN)
RAIN_NAMES, TIDE_NAMES, TERRAIN_NAMES, NAMES = (
    [feature.name for feature in group] for group in (RAIN, TIDE, TERRAIN, FEATURES)
)
# Where each group stands among the nine.
GROUPS = {"rain": slice(0, 4), "tide": slice(4, 6), "terrain": slice(6, 9)}

SEGMENT_LENGTH_M = 50.0
SEGMENT_WIDTH_M = 7.2
FLOOD_DEPTH_M = 0.3
HIGH_TIDE_M = 0.8
# The paper has no quiet days.
PICKED_DAYS = {"rainy": 16, "tidal": 10, "quiet": 4}
