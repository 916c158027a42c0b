PYTHON ?= python3
BIN := .venv/bin
AGENT_BUILD ?= agent/build
KAFKA_VERSION := 4.4.0
KAFKA_CLIENTS ?= $(AGENT_BUILD)/kafka-clients-$(KAFKA_VERSION).jar
HAS_JAVA := $(shell command -v javac >/dev/null && command -v mvn)
HAS_NODE := $(shell command -v npm)
BUNDLE := src/headwater/server/static

.PHONY: agent benchmarks demo test test-with lint web lint-web

demo: .venv/ready ## Build the sample bank, show a breaking change being stopped, then serve
	$(BIN)/headwater demo

test: lint ## Lint, then run every test
	$(BIN)/pytest -q -n 2 --dist loadfile

test-with: .venv/ready ## Set up one heavy engine and run its suite: SERVICE=a folder of tests/heavy, or all
	$(BIN)/python -m tests.heavy $(SERVICE)

benchmarks: .venv/ready ## Every speed benchmark at two sizes, as one table; ARGS=names and options
	$(BIN)/python -m benchmarks $(ARGS)

lint: .venv/ready $(if $(HAS_JAVA),agent) $(if $(HAS_NODE)$(filter true,$(CI)),lint-web) ## Style, types and layers; the Java and the web too, where they can be built
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(if $(HAS_NODE),,@echo "Skipped the lint of web/: Node.js is not installed.")

web: web/node_modules/.package-lock.json ## Build the web interface into the package; needs Node.js 20
	npm --prefix web run -s build

lint-web: .venv/ready web/node_modules/.package-lock.json ## eslint, tsc against the server's types, and whether the bundle is current
	$(BIN)/python -m scripts.web_types > web/src/api/operations.ts
	npm --prefix web run -s lint
	rm -rf web/build && npm --prefix web run -s build build
	@diff -rq web/build $(BUNDLE) || { echo "The committed bundle is not what web/ builds. Run: make web"; exit 1; }

web/node_modules/.package-lock.json: web/package.json web/package-lock.json
	npm --prefix web ci --silent --ignore-scripts --no-audit --no-fund

agent: $(AGENT_BUILD)/headwater-interceptor.jar ## Build the Java Kafka interceptor; needs a JDK and Maven

$(AGENT_BUILD)/headwater-interceptor.jar: $(wildcard agent/src/io/headwater/kafka/*.java) $(KAFKA_CLIENTS)
	rm -rf $(@D)/classes
	javac --release 11 -Xlint:all -Werror -cp $(KAFKA_CLIENTS) -d $(@D)/classes $(filter %.java,$^)
	jar --create --file $@ -C $(@D)/classes .

$(AGENT_BUILD)/kafka-clients-%.jar:
	mvn -B -q dependency:copy -Dartifact=org.apache.kafka:kafka-clients:$* -DoutputDirectory=$(@D)

.venv/ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q --no-compile -c constraints.txt -e '.[dev]'
	touch $@
