"""Colours and type shared by every figure. The palette is Okabe and Ito's, safe for all eyes."""

from typing import Any

from cycler import cycler

BLUE, ORANGE, GREEN, PINK = "#0072b2", "#e69f00", "#009e73", "#cc79a7"
SKY, RED, YELLOW, GREY = "#56b4e9", "#d55e00", "#f0e442", "#7f7f7f"
INK = "#333333"
PALETTE = (BLUE, ORANGE, GREEN, PINK, SKY, RED, YELLOW, GREY)
MECHANISM_COLOURS = {
    "recent_precipitation": BLUE,
    "antecedent_precipitation": GREEN,
    "snowmelt": RED,
}

RC_PARAMS: dict[Any, Any] = {
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "font.size": 9,
    "legend.frameon": False,
    # Text stays editable, and the same figure gives the same file.
    "svg.fonttype": "none",
    "svg.hashsalt": "floodxai",
    "font.sans-serif": ["DejaVu Sans", "Arial"],
    # Names from users' data may hold dollar signs, and must stay text.
    "text.parse_math": False,
}
