from .model import OnsetModel as OnsetModel
from .rule import OnsetRule as OnsetRule
from .rule import onset_day as onset_day
