"""The variables of a series table."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Variable:
    """``low`` and ``high`` bound what is possible. An amount adds up over a day; others average."""

    unit: str
    low: float
    high: float
    is_amount: bool = False


VARIABLES = {
    "precipitation": Variable("mm", 0, 1900, is_amount=True),
    "temperature": Variable("°C", -90, 60),
    "radiation": Variable("MJ/m²", 0, 50, is_amount=True),
    "discharge": Variable("m³/s", 0, 400_000),
    "runoff": Variable("mm/day", 0, 3000),
    "level": Variable("cm", -50_000, 600_000),
}
ICE_CODE = "ice_code"
