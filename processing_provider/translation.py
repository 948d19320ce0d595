"""Translates what the plugin shows. ``scripts/translations.py`` lists the text to translate."""

from qgis.core import QgsApplication
from qgis.PyQt.QtCore import QCoreApplication, QTranslator

from .locations import TRANSLATIONS

CONTEXT = "FloodXAI"


def tr(text: str) -> str:
    return QCoreApplication.translate(CONTEXT, text)


def install_translation() -> None:
    """Use the translation for QGIS's language, if there is one. Qt tries de_CH, and then de."""
    translator = QTranslator(QCoreApplication.instance())
    if translator.load(f"flood_xai_{QgsApplication.locale()}", str(TRANSLATIONS)):
        QCoreApplication.installTranslator(translator)
