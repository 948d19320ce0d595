"""Peak discharge in ungauged basins (Potdar et al. 2021, doi:10.1175/JHM-D-20-0302.1)."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
