from .trend import Trend as Trend
from .trend import mann_kendall as mann_kendall
from .trend import regional_kendall as regional_kendall
from .trend import sens_slope as sens_slope
