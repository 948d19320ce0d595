from .validation import SpatialBlocks as SpatialBlocks
from .validation import group_folds as group_folds
