# Each target does its own set-up. It needs Linux, make and Python 3.11 or newer.
# Elsewhere, `make demo` needs Docker and nothing else.
PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --no-compile
# pip compiles on one core, and compiles its packages' tests too.
COMPILE := $(BIN)/python -m compileall -qq -j 0 -x '/tests?/' .venv/lib app auditor controller core reports tasks || true
PYTEST := $(BIN)/python -m pytest
WORKERS ?= 2
SYSTEM := $(shell uname -s)
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install dev demo images airgap docs lint check test test-sweep soak bench test-browser test-docker test-cluster lock

install: .venv/.installed

dev: .venv/.dev

ifeq ($(SYSTEM),Linux)
demo: install
	@$(BIN)/darebench demo
else
demo:
	@docker compose run --rm standalone demo
	@echo "On this system, write 'docker compose run --rm standalone' in place of 'darebench'."
endif

# With REGISTRY=HOST/PATH it pushes them too. IMAGE_FLAGS go to `darebench images build`.
images: install
	$(BIN)/darebench images build $(if $(REGISTRY),--registry $(REGISTRY)) $(IMAGE_FLAGS)

# All that a machine with no network needs, in the folder OUT. See docs/how-to/airgap.md for AIRGAP_FLAGS.
airgap: install
	$(if $(OUT),,$(error Name a new folder, as in: make airgap OUT=../darebench-set))
	@$(BIN)/python -m scripts.airgap.gather "$(OUT)" $(AIRGAP_FLAGS)

# Writes the command reference, and builds the manual into site/.
docs: dev
	$(BIN)/python -m scripts.command_reference
	$(BIN)/mkdocs build

lint: dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The inner loop. It leaves out the folders whose tests mostly start sandboxes, run campaigns, render the chart
# or draw suites, and the files that mostly start processes, simulate or read huge inputs.
QUICK := auditor cluster evidence matching models packages reports scoring tasks
SLOW := $(addprefix auditor/test_,commands labels long_text review service verify) \
	$(addprefix reports/test_,categories forking statistics) \
	$(addprefix tasks/test_,harbor_installers table_limits task_commands writing) \
	matching/test_any_answer models/test_doctor_endpoint
check: lint
	$(PYTEST) -n $(WORKERS) --dist worksteal --no-sandbox -k 'not backtrack' $(SLOW:%=--ignore=tests/%.py) $(QUICK:%=tests/%)

test: lint
	$(PYTEST) -n $(WORKERS) --dist worksteal

# One of its tests only waits, for minutes, so it has a worker more.
test-sweep: dev
	$(PYTEST) -n $$(($(WORKERS) + 1)) --dist worksteal -m sweep

# The sweep has its short form. SOAK_SEED=N gives other faults.
soak: dev
	$(PYTEST) -s -m 'soak or sweep' tests/soak

# MEASURES names some, such as "trivial_run scale=4". docs/explanation/performance.md lists them.
bench: dev
	$(BIN)/python -m benchmarks.runner $(MEASURES)

test-browser: dev
	$(PYTEST) -m browser

# It needs the images in the engine at DOCKER_HOST, on this machine: `make images`.
test-docker: dev
	$(PYTEST) -n $(WORKERS) --dist loadfile -m docker

# It needs the images where the cluster in KUBECONFIG finds them. Its tests mostly wait for pods, so more run at once.
test-cluster: dev
	$(PYTEST) -n 4 --dist loadgroup -m cluster

# Pins what pyproject.toml asks for, by name, version and hash. Add UPGRADE=--upgrade to move the pins.
LOCK := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --generate-hashes --no-header --no-annotate $(UPGRADE)
lock: .venv/.made
	$(PIP) uv
	$(LOCK) pyproject.toml -o requirements/runtime.txt
	$(LOCK) --group build -c requirements/runtime.txt -o requirements/build.txt
	$(LOCK) --group dev pyproject.toml -c requirements/runtime.txt -c requirements/build.txt -o requirements/dev.txt
	echo pip | $(LOCK) - -o requirements/pip.txt
	awk '/^[a-z]/ {keep = /^py-rattler==/} keep' requirements/runtime.txt > sandbox-images/darebench_sandbox/toolchain/locks/installer.txt

.venv/.made:
	$(PYTHON) scripts/make_venv.py .venv
	@touch $@

.venv/.installed: .venv/.made pyproject.toml requirements/runtime.txt requirements/build.txt
	@echo "Installing DAREBench into .venv"
	@$(PIP) --no-deps --require-hashes -r requirements/runtime.txt -r requirements/build.txt
	@$(PIP) --no-deps --no-build-isolation --editable .
	@$(COMPILE)
	@touch $@

.venv/.dev: .venv/.installed requirements/dev.txt
	@echo "Installing the development tools"
	@$(PIP) --no-deps --require-hashes -r requirements/dev.txt
	@$(COMPILE)
	@touch $@
