PYTHON ?= python3.14
VENV := .venv
BIN := $(VENV)/bin
# Where there is no GPU, its CPU build goes in first: the default one brings gigabytes of CUDA.
TORCH := torch==2.16.0

.PHONY: run test check-install setup environment browser

# Status 3 is a sweep in which some jobs failed, such as the LLM's with no Hub. The rest still rank.
run: setup
	$(BIN)/python train.py -m experiment=demo || [ $$? -eq 3 ]

test: setup browser
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m compileall -q src
	$(BIN)/pytest -q --numprocesses 2 --dist worksteal

check-install: setup
	scripts/check_install.sh

# For the report's test, which skips without it. Only root on Debian can get it unasked.
browser:
	@if ! command -v chromedriver >/dev/null && [ "$$(id -u)" = 0 ] && command -v apt-get >/dev/null; then \
	  apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends \
	    chromium chromium-driver >/dev/null || echo "Chromium could not be installed."; \
	fi

setup: .venv/.installed
	@$(BIN)/python -c 'import importlib.util as u; exit(not u.find_spec("gensim"))' \
	  || $(BIN)/bakeoff install-gensim || echo "Every model works but the three w2v ones."

.venv/.installed: pyproject.toml
	$(MAKE) --silent environment
	$(BIN)/pip install --quiet --disable-pip-version-check uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --editable '.[dev]'
	touch $@

environment:
	test -e $(BIN)/$(notdir $(PYTHON)) || $(PYTHON) -m venv --clear $(VENV)
	if [ "$$(uname)" = Linux ] && ! nvidia-smi >/dev/null 2>&1; then \
	  $(BIN)/pip install --quiet --disable-pip-version-check --no-deps --retries 0 \
	    --index-url https://download.pytorch.org/whl/cpu '$(TORCH)' 2>/dev/null \
	    || echo "torch's CPU build can't be fetched, so the default one is used."; \
	fi
