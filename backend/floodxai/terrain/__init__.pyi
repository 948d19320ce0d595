from .factors import conditioning_factors as conditioning_factors
