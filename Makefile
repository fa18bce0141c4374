PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt

.PHONY: chat test test-live benchmarks

# Set-up neither reads standard input nor writes to standard output, so questions and answers can be piped.
chat: .venv/.installed
	@RAG_MEMORY_MULTILINGUAL_EMBEDDINGS=none $(BIN)/python -m ingest docs --include '*.md' </dev/null >&2
	@$(BIN)/python -m rag_memory.chat $(ARGS)

test: .venv/.installed-test
	$(BIN)/python -m pytest -n 2 $(ARGS)

test-live: .venv/.installed-test
	TEST_SERVERS=1 $(BIN)/python -m pytest -m live tests/live tests/serve/page $(ARGS)

# docs/benchmarks.md says what DATA and PEERS are.
benchmarks:
	$(BIN)/python -m benchmarks.compare $(DATA) --peers $(PEERS)
	$(BIN)/python -m benchmarks.train_ranking $(DATA)
	$(BIN)/python -m benchmarks.train_answers $(DATA) --ablate
	$(BIN)/python -m benchmarks.rules
	$(BIN)/python -m benchmarks.manuals
	$(BIN)/python -m benchmarks.interfaces $(DATA)
	$(BIN)/python -m benchmarks.large
	$(BIN)/python -m benchmarks.scale $(DATA)
	$(BIN)/python -m benchmarks.memory $(DATA) --peers $(PEERS)
	$(BIN)/python -m benchmarks.recall $(DATA) --peers $(PEERS)
	$(BIN)/python -m benchmarks.scoped $(DATA)
	$(BIN)/python -m benchmarks.kills
	$(BIN)/python -m benchmarks.load failover
	$(BIN)/python -m benchmarks.load memory --reranker none

# An environment that exists is kept. One that uv made has no pip.
.venv/pyvenv.cfg:
	@$(PYTHON) -c 'import sys; sys.exit("Python 3.11 or later is needed. Name one: make PYTHON=python3.12" if sys.version_info < (3, 11) else 0)'
	@$(PYTHON) -m venv --without-pip .venv </dev/null

.venv/.installed-test: EXTRAS := [test]
.venv/.installed .venv/.installed-test: pyproject.toml constraints.txt | .venv/pyvenv.cfg
	@echo "Installing rag-memory$(EXTRAS) into .venv. The first time takes a few minutes." >&2
	@$(BIN)/python -c 'import pip' 2>/dev/null || $(BIN)/python -m ensurepip </dev/null >/dev/null
	@$(INSTALL) -e '.$(EXTRAS)' </dev/null >&2
	@touch .venv/.installed $@
