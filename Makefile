PYTHON ?= python3
BIN := .venv/bin

COMPILED := $(shell grep -rl --include='*.py' '^. Compiled with mypyc' pacbench)
# With no bytecode, each command that a test starts would compile the package again.
ON_COMPILED := PYTHONPATH="$(CURDIR)/build/tested" PYTHONDONTWRITEBYTECODE=
PYTEST := $(ON_COMPILED) $(BIN)/pytest -n auto

.PHONY: demo manual test test-all test-firefox lint lint-js test-installs test-models test-servers test-cluster test-clients test-providers bench fuzz build/tested

demo: .venv/has-pacbench
	$(BIN)/python examples/demo.py

test: .venv/has-dev
	$(MAKE) --jobs 2 build/tested lint
	$(PYTEST) --quick

test-all: .venv/has-dev
	$(MAKE) --jobs 2 build/tested lint
	$(PYTEST)

lint: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports --no-logo
	$(BIN)/zizmor --offline --quiet .github/workflows action.yml

# The package as a user installs it. It is built again only when a compiled module changes.
build/installed: $(COMPILED) setup.py | $(BIN)/python
	rm -rf $@ build/source && mkdir -p build/source
	cp -R pacbench pyproject.toml setup.py README.md LICENSE build/source
	$(BIN)/python -m pip install --quiet --no-deps --target $@ build/source

# Today's source, with those compiled modules beside it.
build/tested: build/installed
	rm -rf $@ && mkdir $@ && cp -Rp pacbench $@
	cd build/installed && find . -name '*.so' -exec cp {} ../tested/{} ';'

lint-js: node_modules/.has-eslint
	node_modules/.bin/eslint .

manual: .venv/has-manual
	$(BIN)/python scripts/build_manual.py build/manual

test-firefox: .venv/has-dev build/tested
	PACBENCH_BROWSER=firefox $(PYTEST) -m firefox tests/web

test-installs: .venv/has-dev
	.ci/check-installs

test-models: .venv/has-dev .venv/has-examples .venv/has-hf
	$(BIN)/pytest -m models

# Ray listens on every address and looks for cloud services, so it gets a network with only loopback.
test-cluster: .venv/has-dev .venv/has-hf .venv/has-ray build/tested
	unshare --net --map-root-user sh -c 'ip link set lo up && $(ON_COMPILED) $(BIN)/pytest -m cluster tests/test_cluster.py'

# The assistants report to their makers and update themselves, so they get only loopback too.
test-clients: .venv/has-dev build/clients/.has-clients
	unshare --net --map-root-user sh -c 'ip link set lo up && $(BIN)/pytest -m clients tests/clients'

# Two packages put their programs in place with a script, and opencode's script starts its program.
build/clients/.has-clients:
	rm -rf $(@D) && mkdir -p $(@D)/home
	npm install --prefix $(@D) --loglevel error --no-package-lock --no-audit --no-fund --ignore-scripts \
		@openai/codex @google/gemini-cli opencode-ai @anthropic-ai/claude-code
	for package in opencode-ai @anthropic-ai/claude-code; do \
		unshare --net --map-root-user env -i PATH="$$PATH" HOME="$(CURDIR)/$(@D)/home" \
			npm run --silent --prefix $(@D)/node_modules/$$package postinstall || exit; \
	done
	touch $@

test-servers: .venv/has-dev .venv/has-servers $(addprefix build/servers/,smollm2.gguf ollama llama.cpp litellm)
	$(BIN)/pytest -m servers tests/test_servers.py

# It spends real money: a dollar at most. MODELS="PROVIDER/MODEL ..." chooses other models.
test-providers: .venv/has-pacbench
	@$(BIN)/python scripts/try_providers.py $(MODELS)

build/servers/smollm2.gguf: | .venv/has-servers
	$(BIN)/python examples/smollm_to_gguf.py $@.partial && mv $@.partial $@

# Each server has an environment of its own, so that none chooses another's libraries.
build/servers/ollama build/servers/llama.cpp:
	micromamba create --quiet --yes --prefix "$(CURDIR)/$@" --channel conda-forge '$(@F)=*=cpu*'

build/servers/litellm:
	$(PYTHON) -m venv $@ && $@/bin/python -m pip install --quiet 'litellm[proxy]' || { rm -rf $@; false; }

bench: .venv/has-pacbench .venv-compiled/has-pacbench
	$(BIN)/python benchmarks/run.py .venv .venv-compiled

fuzz: .venv/has-fuzz
	for reader in replay manifest quiz journal odds systemone decisions chat anthropic gemini responses; do \
		$(BIN)/python fuzz/readers.py $$reader -max_total_time=180 || exit; \
	done

node_modules/.has-eslint: package.json
	npm install --silent --no-package-lock --no-audit --no-fund
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv .venv

# has-pacbench installs no extra, and any other name installs the extra of that name.
.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.$(filter-out [pacbench],[$*])'
	touch $@

.venv-compiled/has-pacbench: pyproject.toml setup.py $(shell find pacbench -type f ! -name '*.pyc')
	$(PYTHON) -m venv .venv-compiled
	PACBENCH_ENGINE=compiled .venv-compiled/bin/python -m pip install --quiet '.[bench]'
	touch $@
