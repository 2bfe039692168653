PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-quick lint-js test-installs test-models bench fuzz

demo: .venv/has-pacbench
	$(BIN)/python examples/demo.py

test: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports --no-logo
	$(BIN)/zizmor --offline --quiet .github/workflows action.yml
	$(BIN)/pytest -n auto

# The engine, the requests, the protocols and the library, with no browser and no linter.
test-quick: .venv/has-dev
	$(BIN)/pytest -n auto -q tests/questions/test_questions.py tests/recording/test_money.py \
		$(addprefix tests/engine/test_,known_answers.py rulebooks.py rules.py) \
		$(addprefix tests/library/test_,api.py gym.py players.py) \
		$(addprefix tests/providers/test_,native.py negotiation.py reading.py)

lint-js: node_modules/.has-eslint
	node_modules/.bin/eslint .

test-installs: .venv/has-dev
	.ci/check-installs

test-models: .venv/has-dev .venv/has-examples .venv/has-hf
	$(BIN)/pytest -m models

bench: .venv/has-pacbench .venv-compiled/has-pacbench
	$(BIN)/python benchmarks/run.py .venv .venv-compiled

fuzz: .venv/has-fuzz
	for reader in replay manifest quiz journal odds systemone decisions chat anthropic gemini responses; do \
		$(BIN)/python fuzz/readers.py $$reader -max_total_time=180 || exit; \
	done

node_modules/.has-eslint: package.json
	npm install --silent --no-package-lock --no-audit --no-fund
	touch $@

# has-pacbench installs no extra, and any other name installs the extra of that name.
.venv/has-%: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.$(filter-out [pacbench],[$*])'
	touch $@

.venv-compiled/has-pacbench: pyproject.toml setup.py $(shell find pacbench -type f ! -name '*.pyc')
	$(PYTHON) -m venv .venv-compiled
	PACBENCH_ENGINE=compiled .venv-compiled/bin/python -m pip install --quiet '.[bench]'
	touch $@
