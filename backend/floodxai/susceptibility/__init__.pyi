from .hotspots import gi_star as gi_star
from .model import SusceptibilityModel as SusceptibilityModel
