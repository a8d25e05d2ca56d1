PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed

.PHONY: demo test lint report bench

demo: $(READY)
	$(BIN)/python run.py -m experiment=demo
	@$(BIN)/untrained report --store store --out store/report
	@echo "For real data (it downloads the tasks and GloVe, 2.2 GB):"
	@echo "  $(BIN)/python run.py -m encoder=boe,borep seed=10,100 data=senteval"

test: $(READY)
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

report: $(READY)
	$(BIN)/untrained report --results reports/results.csv --out reports

bench: $(READY)
	$(BIN)/python -m benchmarks $(if $(DATA),--data "$(DATA)") $(if $(SENTEVAL),--senteval "$(SENTEVAL)") $(ARGS)

$(READY): pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
