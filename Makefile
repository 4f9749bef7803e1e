PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed

.PHONY: quickstart test lint install benchmark lock

quickstart: $(READY)
	bin/train --flagfile=configs/quickstart.flags --out_dir=runs/quickstart
	bin/sample --run=runs/quickstart --n=100 --out=runs/quickstart/digits.png

test: $(READY)
	$(BIN)/python -m pytest -q -n 2 --dist loadfile

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

install: $(READY)

# PyTorch is a peer to time against, and is needed nowhere else.
benchmark: $(READY)
	$(BIN)/python -m pip install --quiet torch==2.13.0
	$(BIN)/python -m benchmarks $(ARGS)

$(READY): requirements.lock setup.cfg
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint requirements.lock --editable '.[dev]'
	touch $@

# Pin the newest versions that setup.cfg allows.
lock:
	rm -rf build/lock
	$(PYTHON) -m venv build/lock
	build/lock/bin/python -m pip install --quiet --upgrade --editable '.[dev]'
	build/lock/bin/python -m pip freeze --all --exclude-editable --exclude pip > requirements.lock
