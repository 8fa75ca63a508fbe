PYTHON ?= python3
BIN := .venv/bin
# The processes that `make test` runs in. With 0 it runs in pytest's own.
WORKERS ?= 3
# With on or off, the tenants in `make test` ask for a lane at every chance, or never.
LANES ?=
# The files or folders that `make test` runs, if not all.
TESTS ?=

# What the toolkit folder is built from. Other Python changes need no rebuild.
BUILD_INPUTS := pyproject.toml CMakeLists.txt $(shell find protocol shim systemd -type f -not -name '*.pyc')
NATIVE := $(shell find shim/native tests benchmarks examples -name '*.[ch]' -o -name '*.[ch]pp')
PACKAGES := npumux_protocol npumuxd npumux_tools codegen acl npumux torch_atb benchmarks
GENERATED := build/generated/toolkit/python/site-packages:shim
PAGES := docs/reference/coverage.md docs/reference/operators.md docs/reference/torch-npu.md
RENEW := PYTHONPATH=protocol:shim $(BIN)/python -B -m codegen.pages

# The sweep's outcomes must not depend on which vector instructions the processor has.
SAME_ARITHMETIC := ATEN_CPU_CAPABILITY=avx2 ONEDNN_MAX_CPU_ISA=AVX2 MKL_CBWR=COMPATIBLE \
	OPENBLAS_CORETYPE=Haswell OMP_NUM_THREADS=1

.PHONY: demo test test-all test-with-torch test-as-tenant sweep test-install test-sanitizers \
	test-address test-thread bench docs lint format clean

demo: .venv/built
	$(BIN)/npumux demo

test: .venv/built .venv/extra-test
	$(BIN)/python -B -m pytest -n $(WORKERS) $(LANES:%=--lanes %) $(TESTS)

test-all: test test-with-torch test-as-tenant sweep

test-with-torch: .venv/built .venv/extra-test .venv/extra-test-torch
	$(BIN)/python -B -m pytest tests/with_torch

test-as-tenant: .venv/built .venv/extra-test .venv/extra-test-torch
	$(BIN)/npumux run --private -- $(BIN)/python -B -m pytest --confcutdir tests/as_tenant tests/as_tenant

# SWEEP takes the names of entries, and --renew to write their outcomes down.
sweep: .venv/built .venv/extra-test .venv/extra-test-torch
	$(SAME_ARITHMETIC) $(BIN)/npumux run --private -- $(BIN)/python -B tests/as_tenant/sweep $(SWEEP)

test-install: .venv/extra-test
	PYTHON=$(PYTHON) sh tests/install.sh

test-sanitizers: test-address test-thread

test-address test-thread: test-%: .venv/built .venv/extra-test build/%/built
	$(BIN)/python -B -m pytest --sanitizer $*

docs: | $(BIN)/pip
	for page in $(PAGES); do $(RENEW) $$page > $$page.new && mv $$page.new $$page || exit; done

bench: .venv/built .venv/extra-onnx .venv/extra-test-torch
	@$(BIN)/python -B -m benchmarks $(BENCH)

# The toolkit's packages are checked as they are installed, together with their generated modules.
lint: .venv/built .venv/extra-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/clang-format --dry-run --Werror $(NATIVE)
	for page in $(PAGES); do $(RENEW) $$page | diff $$page - || exit; done
	PYTHONPATH=protocol:shim $(BIN)/python -B -m codegen build/generated
	PYTHONPATH=$(GENERATED) $(BIN)/python -B $(BIN)/lint-imports --no-cache --no-logo
	MYPYPATH=$(GENERATED) $(BIN)/mypy $(PACKAGES:%=-p %)

format: .venv/extra-lint
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .
	$(BIN)/clang-format -i $(NATIVE)

clean:
	rm -rf .venv build dist

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/built: $(BUILD_INPUTS) | $(BIN)/pip
	@echo "Building the native shim, which takes a minute or two."
	$(BIN)/pip install --quiet --editable .
	@touch $@

build/%/built: $(BUILD_INPUTS) | $(BIN)/pip
	rm -rf $(@D)
	$(BIN)/pip install --quiet --no-deps --target $(@D) --config-settings cmake.define.NPUMUX_SANITIZER=$* .
	@touch $@

# Asking pip for `.[extra]` would build the shim again.
.venv/extra-%: pyproject.toml | $(BIN)/pip
	$(BIN)/python -c 'import tomllib; print(*tomllib.load(open("pyproject.toml", "rb"))["project"]["optional-dependencies"]["$*"], sep="\n")' > $@.txt
	$(BIN)/pip install --quiet --requirement $@.txt
	@mv $@.txt $@
