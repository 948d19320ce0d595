"""What the columns of an event table mean, and which of them may be predictors."""

from floodxai.io.tables import Column
from floodxai.peaks.storms import ANTECEDENT_DAYS, BURSTS_H
from floodxai.series import attributes
from floodxai.series.attributes import AREA, Vocabulary

RAIN_STEP, DISCHARGE_STEP, WINDOW_LAG = "rain_step_h", "discharge_step_h", "window_lag"
RAIN, STORM_PEAK, FLOODED = "rain_mm", "storm_peak", "flooded"
WETNESS, ANTECEDENT = "wetness_percentile", "antecedent"
ANSWERS = ["predicted_peak", "peak_low", "peak_high", "flood_chance"]
STATISTICS = ("mean", "std", "skewness", "kurtosis")

STORM_DEPTHS = {
    "rain_mm": ("Storm rain", "mm"),
    "rain_volume_hm3": ("Rain volume", "hm³"),
    **{f"rain_{hours}h_mm": (f"Largest {hours}-hour rain", "mm") for hours in BURSTS_H},
}
_WETNESS = {
    **{f"rain_before_{n}d_mm": (f"Rain in the {n} days before", "mm") for n in ANTECEDENT_DAYS},
    "snowmelt_mm": ("Snowmelt", "mm"),
    "soil_moisture_percent": ("Soil moisture before the storm", "%"),
    "excess_before_mm": ("Daily excess rain in the weeks before", "mm"),
    "excess_rain_mm": ("Largest daily excess rain", "mm"),
    "relative_excess": ("Excess rain over the usual heavy one", ""),
}
# A design storm states this, and nothing else about the weather before it.
_STATED_WETNESS = {WETNESS: ("Wetness percentile of the ground", "")}
_WARMTH = {
    "storm_temperature_c": ("Temperature in the storm", "°C"),
    "temperature_before_30d_c": ("Temperature in the 30 days before", "°C"),
}
_CLIMATE = {
    "climate_precipitation_mm": ("Annual precipitation", "mm"),
    "climate_heavy_day_mm": ("Usual heavy daily rain", "mm"),
    "climate_seasonality": ("Seasonality of precipitation", ""),
    "climate_temperature_c": ("Annual temperature", "°C"),
    "climate_warm_quarter_c": ("Temperature of the warmest quarter", "°C"),
    "climate_snow_share": ("Share of snow", ""),
}
_RELATIVE_RAIN = {"relative_rain": ("72-hour rain over the usual heavy day", "")}
_CLIMATE_EXCESS = {
    "climate_excess_mm": ("Annual excess rain", "mm"),
    "climate_heavy_excess_mm": ("Usual heavy daily excess rain", "mm"),
}
_CLIMATE |= _CLIMATE_EXCESS
_QUANTITIES = {
    "wet_rain": ("Rain on the wet area", "mm"),
    "wet_distance": ("Flow distance of the wet area", "km"),
    "rain_distance": ("Rain × flow distance", "mm km"),
}
_MOMENTS = {
    "activated_share": ("Activated share of the basin", ""),
    **{
        f"{name}_{statistic}": (f"{label}, {statistic}", unit if order < 2 else "")
        for name, (label, unit) in _QUANTITIES.items()
        for order, statistic in enumerate(STATISTICS)
    },
}
_KNOWN = attributes.DESCRIPTORS | STORM_DEPTHS | _WETNESS | _WARMTH | _CLIMATE | _MOMENTS
_KNOWN |= _STATED_WETNESS | _RELATIVE_RAIN

# More of these never lowers a peak.
WATER_INPUTS = frozenset(STORM_DEPTHS | _RELATIVE_RAIN | _WETNESS | _STATED_WETNESS)
# What doubles when a design storm does.
SCALES_WITH_RAIN = frozenset(STORM_DEPTHS | _RELATIVE_RAIN)
# A model is trained without each of these sets, for rows that lack them: a basin with no rain
# grids, a design storm, and a basin with no long weather record.
LACKING = {
    "main": frozenset[str](),
    "no_grids": frozenset(_MOMENTS),
    "design": frozenset(_MOMENTS | _WETNESS | _STATED_WETNESS | _WARMTH),
    "no_record": frozenset(
        _MOMENTS | _WETNESS | _STATED_WETNESS | _WARMTH | _CLIMATE | _RELATIVE_RAIN
    ),
}
FROM_A_RECORD = LACKING["no_record"]

EVENTS = Vocabulary(
    _KNOWN,
    causes=WATER_INPUTS | frozenset(_CLIMATE_EXCESS),
    reserved=frozenset([RAIN_STEP, DISCHARGE_STEP, WINDOW_LAG, STORM_PEAK, FLOODED]),
)
feature = EVENTS.feature


def descriptor_columns() -> dict[str, Column]:
    """The basin's attributes that have a unit, besides its area."""
    names = attributes.DESCRIPTORS | _CLIMATE
    return EVENTS.columns(name for name in names if name != AREA and EVENTS.convertible_unit(name))


def group_of(name: str) -> str:
    if name in _WETNESS | _STATED_WETNESS | _WARMTH:
        return "State before the storm"
    return "Storm rain" if name in _MOMENTS else attributes.group_of(name)
