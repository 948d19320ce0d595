from .model import MechanismModel as MechanismModel
from .regimes import flood_season as flood_season
