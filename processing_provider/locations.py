"""Where the plugin's own files are."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
MANIFEST = ROOT / "backend" / "floodxai" / "app" / "manifest.json"
ICON = ROOT / "resources" / "icons" / "flood_xai.svg"
MODELS = ROOT / "resources" / "models"
