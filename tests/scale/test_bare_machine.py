import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# What pip brings with torch, timm, NumPy, pandas, lazy-loader and pytest.
PRESENT = {"numpy", "pandas", "jinja2", "safetensors", "filelock", "lazy-loader"}
MODULES = {"scikit-learn": "sklearn", "xgboost-cpu": "xgboost"}


def test_the_gpu_suite_needs_none_of_the_backends_other_libraries():
    wanted = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    names = {requirement.partition(">")[0] for requirement in wanted} - PRESENT
    absent = [MODULES.get(name, name) for name in names]
    script = (
        f"import sys; sys.modules.update(dict.fromkeys({absent})); import benchmarks.gpu, pytest;"
        "sys.exit(pytest.main(['--disable-plugin-autoload', '-k', 'not swin',"
        " '--confcutdir', 'tests/gpu', 'tests/gpu']))"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
