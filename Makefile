PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt --only-binary :all: --no-binary lime
PINS := pyproject.toml constraints.txt

.PHONY: setup demo manifest models zip lint test test-install test-windows test-floors validate bench gpu pretrain

setup: .venv/.backend

.venv/.backend: $(PINS)
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Flood XAI needs Python 3.11 or later")'
	$(PYTHON) -m venv .venv
	$(PIP) --editable .
	touch $@

.venv/.dev: .venv/.backend requirements-dev.txt
	$(PIP) --editable ".[deep,cluster]" --requirement requirements-dev.txt
	touch $@

.venv/.peers: .venv/.dev benchmarks/requirements.txt
	$(PIP) --requirement benchmarks/requirements.txt
	touch $@

demo: setup
	$(BIN)/floodxai sample-data --output demo/sample --workflows susceptibility
	$(BIN)/floodxai map-susceptibility --dem demo/sample/susceptibility/dem.tif \
		--inventory demo/sample/susceptibility/floods.gpkg \
		--permanent-water demo/sample/susceptibility/water.gpkg --output demo/simulated_map.tif

manifest: setup
	$(BIN)/python scripts/generate.py

models: setup
	MODELS="$(CURDIR)/resources/models" $(BIN)/python -m scripts.qgis_profile scripts/example_models.py

# The zip holds the manual as HTML, which takes one small library and not the whole backend.
zip:
	$(PYTHON) -m venv build/zip
	build/zip/bin/python -m pip install --quiet --constraint constraints.txt markdown-it-py
	build/zip/bin/python -m scripts.build_zip dist/flood_xai.zip

# The QGIS side is checked as it is installed, in a folder called flood_xai outside the checkout.
lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/python scripts/generate.py --check
	MYPYPATH=backend $(BIN)/mypy -p floodxai
	stage=$$(mktemp -d) && trap 'rm -rf "$$stage"' EXIT && mkdir "$$stage/flood_xai" && \
		cp -R __init__.py flood_xai_plugin processing_provider "$$stage/flood_xai" && \
		PYTHONPATH="$$stage" $(BIN)/lint-imports --no-cache && cd "$$stage" && \
		"$(CURDIR)/$(BIN)/mypy" --config-file "$(CURDIR)/pyproject.toml" -p flood_xai
	$(BIN)/bandit --quiet -r __init__.py flood_xai_plugin processing_provider backend

test: .venv/.dev
	$(BIN)/python -m scripts.qgis_install
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(ONLY)

test-install: .venv/.dev
	$(BIN)/python -m scripts.qgis_install
	$(BIN)/pytest -m slow --ignore tests/windows --ignore tests/floors
	FLOODXAI_QGIS_VERSION=3.40 $(BIN)/python -m scripts.qgis_install
	FLOODXAI_QGIS_VERSION=3.40 $(BIN)/pytest -m qgis tests/qgis_side

# Needs Wine and binutils.
test-windows: .venv/.dev
	$(BIN)/pytest -m slow tests/windows

test-floors: .venv/.dev
	$(BIN)/pytest -m slow tests/floors

# Rebuilds the shipped LSTMs and the reference mechanisms from ../shared/data/mopex.
pretrain: .venv/.backend
	$(BIN)/python -m scripts.pretrain

# Needs only torch, timm, NumPy, pandas, lazy-loader and pytest in $(PYTHON), as on a bare GPU machine.
gpu:
	PYTHONPATH=backend $(PYTHON) -m pytest --confcutdir tests/gpu tests/gpu
	PYTHONPATH=backend $(PYTHON) -m benchmarks.gpu

validate bench: .venv/.peers
	$(BIN)/python -m benchmarks $@ $(ONLY) $(if $(AGAIN),--again)
