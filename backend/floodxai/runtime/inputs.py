"""What an input may be: a path, or an object that a Python caller holds."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True, eq=False)
class InMemory:
    """A frame, a dataset or a model in the place of a file. Messages call it ``name``."""

    data: Any
    name: str

    @property
    def stem(self) -> str:
        return self.name

    def __str__(self) -> str:
        return self.name


Input = Path | InMemory
