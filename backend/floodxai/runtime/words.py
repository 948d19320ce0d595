"""Lists, counts and numbers as messages word them. Every layer may import this."""

from collections.abc import Iterable, Sequence


def some_of(names: Iterable[object], most: int = 5) -> str:
    """The first few names, as in "a, b and 3 more"."""
    words = [str(name) for name in names]
    more = f" and {len(words) - most:,} more" if len(words) > most else ""
    return ", ".join(words[:most]) + more


def listed(words: Sequence[str]) -> str:
    """As in "a, b and c"."""
    *others, last = words
    return f"{', '.join(others)} and {last}" if others else last


def counted(number: int, noun: str) -> str:
    """As in "1 flood" and "1,200 floods"."""
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def short_number(value: float) -> str:
    """Three significant digits, but a large number is written out."""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
