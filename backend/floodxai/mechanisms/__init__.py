"""What caused each annual flood, after Jiang et al. 2022, doi:10.5194/hess-26-6339-2022."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
