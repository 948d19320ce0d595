"""What the desktop does when a tool's dialog opens or its layer loads. A server does neither."""

from collections.abc import Callable
from typing import Any

# Called with the tool's entry of the manifest.
dialog_opening: list[Callable[[dict[str, Any]], None]] = []
# Called with the layer and its ``loading.Output``.
layer_loaded: list[Callable[[Any, Any], None]] = []
