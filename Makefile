PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed

.PHONY: demo test lint report check-report bench

demo: $(READY)
	$(BIN)/python run.py -m experiment=demo
	@$(BIN)/untrained report --store store --out store/report
	@echo "For real data (it downloads the tasks and GloVe, 2.2 GB):"
	@echo "  $(BIN)/python run.py -m encoder=boe,borep seed=10,100 data=senteval"

# One thread for each of the two processes: idle threads spin, and would slow the other down.
test: $(READY)
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# A report needs no torch, so without a full install it gets a small one of its own.
REPORT_VENV := $(if $(wildcard $(READY)),.venv,.venv-report)

report: $(REPORT_VENV)/.installed
	PYTHONPATH=src $(REPORT_VENV)/bin/python -m untrained report --results reports/results.csv --out reports

# The tables only: the bytes of an image depend on the libraries that drew it.
check-report: report
	@drift=$$(git status --porcelain -- 'reports/*.md' 'reports/*.tex' 'reports/*.csv'); \
	test -z "$$drift" || { echo "Commit the output of make report:"; echo "$$drift"; exit 1; }

bench: $(READY)
	$(BIN)/python -m benchmarks $(if $(DATA),--data "$(DATA)") $(if $(SENTEVAL),--senteval "$(SENTEVAL)") $(ARGS)

$(READY): pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

.venv-report/.installed: constraints.txt
	$(PYTHON) -m venv .venv-report
	.venv-report/bin/python -m pip install --quiet --constraint constraints.txt jinja2 lazy-loader matplotlib pandas rich
	touch $@
