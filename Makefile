PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin

.PHONY: quickstart test lint soak bench generated pictures

quickstart: $(VENV)/.installed
	PATH="$(BIN):$$PATH" examples/invoices/run.sh

test: $(VENV)/.installed-test
	"$(BIN)/pytest" --numprocesses auto -ra

lint: $(VENV)/.installed-test $(VENV)/.installed-lint
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports"

soak: $(VENV)/.installed-test
	nice "$(BIN)/python" -m tests.crash.soak
	FULL_SIZE=1 "$(BIN)/pytest" --numprocesses auto

bench: $(VENV)/.installed-bench
	"$(BIN)/python" -m benchmarks $(ONLY)

# Tests fail when these files are out of date.
generated: $(VENV)/.installed
	"$(BIN)/python" docs/reference.py > docs/commands.md
	"$(BIN)/rpatrig" completion bash > completions/rpatrig.bash
	"$(BIN)/rpatrig" completion zsh > completions/_rpatrig
	"$(BIN)/rpatrig" completion fish > completions/rpatrig.fish

pictures: $(VENV)/.installed
	"$(BIN)/python" docs/pictures/export.py

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv "$(VENV)"
	"$(BIN)/pip" install --quiet --disable-pip-version-check --editable .
	touch $@

$(VENV)/.installed-%: $(VENV)/.installed
	"$(BIN)/pip" install --quiet --disable-pip-version-check --editable ".[$*]"
	touch $@
