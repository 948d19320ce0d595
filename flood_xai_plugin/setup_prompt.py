"""Leads a new user to the backend's set-up."""

from typing import Any

from qgis.core import Qgis
from qgis.PyQt.QtWidgets import QPushButton

from ..processing_provider.interpreter import backend_python
from ..processing_provider.process import BackendError
from ..processing_provider.translation import tr

SETUP_LABEL = tr("Set up backend…")


def open_setup() -> None:
    from qgis import processing

    processing.execAlgorithmDialog("floodxai:setup_backend")


def offer_setup(iface: Any) -> bool:
    """Show a message with a button if the tools cannot run yet, and say whether that is so."""
    try:
        backend_python()
    except BackendError as error:
        bar = iface.messageBar()
        message = bar.createMessage("Flood XAI", str(error).partition(". ")[0] + ".")
        button = QPushButton(SETUP_LABEL)
        # No lambdas: Python collects them with the button's wrapper, and a click then crashes QGIS.
        button.clicked.connect(open_setup)
        button.clicked.connect(message.dismiss)
        message.layout().addWidget(button)
        bar.pushWidget(message, Qgis.MessageLevel.Info, 0)
        return True
    return False
