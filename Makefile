PYTHON ?= python3
BIN := .venv/bin
# uv is many times quicker, but only pip knows a mirror or a certificate named in pip's own settings.
install_packages = $(BIN)/uv pip install --quiet --python $(BIN)/python $(1) || $(BIN)/python -m pip install --quiet $(1)
PYTEST := $(BIN)/pytest --numprocesses 4 --dist worksteal --quiet
PIN := $(BIN)/uv pip compile --quiet --universal --custom-compile-command "make requirements" --no-annotate pyproject.toml
# Many containers set it, and then every process that starts compiles all its imports again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run install test lint services suite suite-on-postgresql wheel-check benchmark requirements

run: install
	$(BIN)/teamsite serve $(ARGS)

install: .venv/installed

test: .venv/installed-for-tests
	$(MAKE) --jobs 3 lint wheel-check services
	$(MAKE) suite suite-on-postgresql

lint: .venv/installed-for-tests
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/djlint templates --lint
	$(BIN)/python -m django makemigrations --check --dry-run --settings tests.settings

services: .venv/installed-for-tests
	.ci/install-services

suite: services
	$(PYTEST)

suite-on-postgresql: services
	$(BIN)/python -m tests.support.services $(PYTEST) -m database

wheel-check: .venv/installed-for-tests
	$(BIN)/pytest --quiet tests/operations/check_wheel.py

benchmark: .venv/installed-for-tests
	$(BIN)/python -m benchmarks $(ARGS)

# Pins what pyproject.toml declares, keeping the present pins unless given ARGS=--upgrade. Users get the versions that
# the tests ran with, so the longer list is settled first.
requirements: $(BIN)/uv
	$(PIN) --extra dev --extra compute --extra knowledge --extra copilot --extra ocr --extra tracing --output-file requirements-dev.txt $(ARGS)
	$(PIN) --extra compute --extra knowledge --constraint requirements-dev.txt --output-file requirements.txt

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 15) and "Teamsite needs Python 3.15 or later. Name one, as in: make run PYTHON=python3.15")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv

.venv/installed: requirements.txt pyproject.toml | $(BIN)/uv
	@echo Installing Teamsite into .venv
	@$(call install_packages,--requirement requirements.txt --editable .)
	@# uv writes no bytecode, and compiling the price list would cost the first server about 75 MB.
	@$(BIN)/python -m compileall -q .venv/lib/*/site-packages/genai_prices
	@touch $@

.venv/installed-for-tests: requirements-dev.txt .venv/installed
	@echo Installing the test tools
	@$(call install_packages,--requirement requirements-dev.txt)
	@touch $@
