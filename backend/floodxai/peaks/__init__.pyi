from .model import PeakModel as PeakModel
