from .model import FrequencyModel as FrequencyModel
