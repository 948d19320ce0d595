"""The toolbar's choice of which event the active layer draws."""

from __future__ import annotations

from typing import Any

from qgis.PyQt.QtWidgets import QComboBox

from ..processing_provider.translation import tr
from . import events, side_files


class EventPicker(QComboBox):
    """It is on the toolbar only while the active layer is a result with several events."""

    def __init__(self, iface: Any, toolbar: Any) -> None:
        super().__init__()
        self._iface = iface
        self.setToolTip(tr("The event that the active layer shows"))
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self._place = toolbar.addWidget(self)
        self._place.setVisible(False)
        self.activated.connect(self._pick)
        iface.currentLayerChanged.connect(self.follow)

    def follow(self, layer: Any) -> None:
        names = events.events_of(layer) if layer and side_files.is_result(layer) else []
        self.clear()
        self._place.setVisible(bool(names))
        if names:
            self.addItem(tr("All events, overlaid"), "")
            for name in names:
                self.addItem(name, name)
            self.setCurrentIndex(max(self.findData(events.shown(layer)), 0))

    def _pick(self, index: int) -> None:
        events.show(self._iface.activeLayer(), self.itemData(index))
