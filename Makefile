BIN := .venv/bin
# With an NVIDIA GPU, CUDA's libraries are installed too.
GPU := $(shell nvidia-smi -L 2>/dev/null | grep -q GPU && echo gpu)
READY := .venv/.installed$(GPU:%=-%)
COMMA := ,

.PHONY: quickstart test lint tutorial api install check-wheel check-gpu benchmark lock

quickstart: $(READY)
	bin/train --flagfile=configs/quickstart.flags --out_dir=runs/quickstart
	bin/sample --run=runs/quickstart --n=100 --out=runs/quickstart/digits.png

# A third process uses the time in which the others wait for theirs.
test: $(READY)
	$(BIN)/python -m pytest -q -n 3 --dist loadfile --no-loadscope-reorder

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# ARGS=--inplace saves the new outputs in the notebook.
tutorial: $(READY)
	$(BIN)/jupyter-execute $(ARGS) docs/tutorial.ipynb

api: $(READY)
	$(BIN)/python docs/write_api.py

install: $(READY)

# Install a wheel as users do, without the lock, and train and sample away from the source.
check-wheel: $(READY)
	rm -rf build/wheel
	$(BIN)/python -m build --outdir build/wheel . >/dev/null
	$(BIN)/python -m venv --without-pip build/wheel/env
	$(BIN)/python -m pip --python build/wheel/env install --quiet --no-compile build/wheel/*.whl
	cd build/wheel && env/bin/lalpha-train --flagfile=configs/quickstart.flags --out_dir=run \
		--n_epochs=1 --steps_per_epoch=5 --num_images=100
	cd build/wheel && env/bin/lalpha-sample --run=run --out=digits.png
	rm -rf build/wheel

check-gpu: $(READY)
	$(BIN)/python -m benchmarks.check_gpu

# PyTorch is a peer to time against, and is needed nowhere else.
benchmark: $(READY)
	$(BIN)/python -m pip install --quiet --constraint requirements.lock --editable '.[benchmark]'
	$(BIN)/python -m benchmarks $(ARGS)

$(READY): requirements.lock setup.cfg .python-version
	@PYTHON='$(PYTHON)' sh .ci/make-venv .venv
	$(BIN)/python -m pip install --quiet --constraint requirements.lock --editable '.[dev$(GPU:%=$(COMMA)%)]'
	touch $@

# Pin the newest versions that setup.cfg allows.
lock:
	rm -rf build/lock
	@PYTHON='$(PYTHON)' sh .ci/make-venv build/lock
	build/lock/bin/python -m pip install --quiet --no-compile --editable '.[dev]'
	build/lock/bin/python -m pip freeze --all --exclude-editable --exclude pip > requirements.lock
