from .model import MechanismModel as MechanismModel
from .regimes import flood_season as flood_season
from .trends import Trend as Trend
from .trends import mann_kendall as mann_kendall
from .trends import sens_slope as sens_slope
