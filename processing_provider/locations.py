"""Where the plugin's own files are."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BACKEND = ROOT / "backend" / "floodxai"
MANIFEST = BACKEND / "app" / "manifest.json"
PROJECT = ROOT / "pyproject.toml"
CONSTRAINTS = ROOT / "constraints.txt"
ICON = ROOT / "resources" / "icons" / "flood_xai.svg"
MODELS = ROOT / "resources" / "models"
TRANSLATIONS = ROOT / "resources" / "i18n"
# The pages of docs/, which scripts/build_zip.py turns into HTML.
MANUAL = ROOT / "manual"


def manual_url(page: str) -> str:
    return (MANUAL / "docs" / f"{page}.html").as_uri()
