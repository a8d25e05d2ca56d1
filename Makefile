PYTHON ?= python3
BIN := .venv/bin
# Two marks: the package alone is installed, or with its extras and the test tools too.
READY := .venv/.installed
RUNNABLE := $(firstword $(wildcard $(READY)) .venv/.installed-alone)

.PHONY: demo test test-slow test-all parity lint report check-report bench gpu-check gpu-bundle

demo: $(RUNNABLE)
	$(BIN)/python run.py -m experiment=demo
	@$(BIN)/untrained report --store store --out store/report
	@echo "To audit a model from the hub, first: $(BIN)/pip install --editable '.[hub]'"
	@echo "For real data (it downloads the tasks and GloVe, 2.2 GB):"
	@echo "  $(BIN)/python run.py -m encoder=boe,borep seed=10,100 data=senteval"

# One thread for each of the two processes: idle threads spin, and would slow the other down.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

test: $(READY)
	$(PYTEST) -m "not slow" $(ARGS)

test-slow: $(READY)
	$(PYTEST) -m slow $(ARGS)

test-all: $(READY)
	$(PYTEST) $(ARGS)

# Our scores against SentEval's own. A cache has the layout that the tests expect of their data.
# The three probing results are left out: they are on Turkish files that `data fetch` does not offer.
parity: $(READY)
	UNTRAINED_CACHE=.parity $(BIN)/untrained data fetch downstream sts SST5
	UNTRAINED_TEST_DATA=.parity $(BIN)/pytest tests/evaluation/test_reference_scores.py \
		-k "not (SubjNumber or BigramShift or Length)" $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# A report needs no torch, so without an install it gets a small one of its own.
REPORTING := $(firstword $(wildcard $(RUNNABLE)) .venv-report/.installed)
REPORT := PYTHONPATH=src $(dir $(REPORTING))bin/python -m untrained report

report: $(REPORTING)
	$(REPORT) --results reports/results.csv --out reports --title "Random sentence encoders" \
		--note "$$(cat reports/note.txt)"
	$(REPORT) --results reports/hub/results.csv --out reports/hub --vectors hub \
		--title "Random sentence encoders on MiniLM's embedding table" --note "$$(cat reports/hub/note.txt)"
	for folder in reports/audit reports/audit/minilm reports/audit/random-weights; do \
		$(REPORT) --audit $$folder/audit.json --out $$folder || exit; \
	done

# The tables only: the bytes of an image depend on the libraries that drew it.
check-report: report
	@drift=$$(git status --porcelain -- 'reports/*.md' 'reports/*.tex' 'reports/*.csv'); \
	test -z "$$drift" || { echo "Commit the output of make report:"; echo "$$drift"; exit 1; }

bench: $(READY)
	$(BIN)/python -m benchmarks $(if $(DATA),--data "$(DATA)") $(if $(SENTEVAL),--senteval "$(SENTEVAL)") $(ARGS)

gpu-check: $(READY)
	$(BIN)/python -m benchmarks.gpu $(ARGS)

gpu-bundle: $(READY)
	$(BIN)/python -m benchmarks.gpu.bundle $(ARGS)

# The versions are those of pyproject.toml.
IS_SUPPORTED := -c 'import sys; sys.exit(not (3, 10) <= sys.version_info < (3, 14))'

# Keeps an environment that works. One made by another Python, or left without pip, is made again.
define environment
@{ $(@D)/bin/python $(IS_SUPPORTED) && $(@D)/bin/python -m pip --version; } >/dev/null 2>&1 || { \
	$(PYTHON) $(IS_SUPPORTED) || { \
		echo "This needs Python 3.10 to 3.13. Name one, as in: make $(MAKECMDGOALS) PYTHON=python3.11" >&2; \
		exit 1; }; \
	$(PYTHON) -m venv --clear $(@D); }
endef

# Python compiles the modules that get imported, which are a small part of those installed.
INSTALL := -m pip install --quiet --no-compile --constraint constraints.txt

# On Linux, PyPI's PyTorch brings gigabytes of CUDA libraries. TORCH=cpu takes a build without them.
# It is not the default where there is no GPU, since a cluster's login node has none either.
define package
@echo "Installing into .venv.$(if $(TORCH),, With no GPU on Linux, TORCH=cpu spares you CUDA's libraries.)"
$(if $(TORCH),$(BIN)/python $(INSTALL) --no-deps --index-url https://download.pytorch.org/whl/$(TORCH) torch)
$(BIN)/python $(INSTALL) --editable "$(1)"
endef

.venv/.installed-alone: pyproject.toml constraints.txt
	$(environment)
	$(call package,.)
	touch $@

$(READY): pyproject.toml constraints.txt
	$(environment)
	$(call package,.[dev])
	touch $@

.venv-report/.installed: constraints.txt Makefile
	$(environment)
	.venv-report/bin/python $(INSTALL) \
		chardet filelock jinja2 lazy-loader matplotlib pandas pydantic pyyaml regex rich scipy
	touch $@
