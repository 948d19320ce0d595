from .model import RoadModel as RoadModel
