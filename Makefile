SHELL := bash
.SHELLFLAGS := -o pipefail -c

GOLANGCI_LINT_VERSION := v2.15.0

# Tools stay out of go.mod. They are installed here, on first use.
TOOLS := $(CURDIR)/bin/tools
GOLANGCI_LINT := $(TOOLS)/golangci-lint-$(GOLANGCI_LINT_VERSION)/golangci-lint
VENV := $(TOOLS)/python
CHARMS := docs/examples/charms

# The examples, the engine's benchmark, the browser tests and the linearizability check are modules of their own.
MODULES := . $(sort $(patsubst %/go.mod,%,$(shell find docs internal -name go.mod)))

# Runs a command in every module, and fails afterwards if it failed in any.
in-each-module = status=0; for module in $(MODULES); do (cd $$module && $(1)) || status=1; done; exit $$status

# Lists a module's packages that have real tests, so that no other package's tests are linked.
REAL_PACKAGES = go list -tags real -f '{{.Dir}} {{.ImportPath}}' ./... | \
	while read -r line; do if grep -qs '^func TestReal' "$${line% *}"/*_test.go; then echo "$${line\#\#* }"; fi; done

# Lists a module's packages that have tests.
TESTED_PACKAGES = go list -f '{{if or .TestGoFiles .XTestGoFiles}}{{.ImportPath}}{{end}}' ./...

# The same without the end-to-end tests, which would be linked only to be skipped.
SHORT_PACKAGES = $(TESTED_PACKAGES) | sed '\|/internal/dev/e2e|d'

# The race detector needs a C compiler.
RACE := $(if $(shell command -v "$$(go env CC)"),-race)

# These packages are many times slower under it, so only test-race runs them that way.
SLOW_TO_RACE = /internal/(charm|controller$$|controller/state|dev/)|example.com/jujud
TEST_RACED = $(TESTED_PACKAGES) | sed -E '\@$(SLOW_TO_RACE)@d' | xargs -r go test $(RACE) -vet=off -count=1 -timeout 20m
TEST_UNRACED = $(TESTED_PACKAGES) | sed -nE '\@$(SLOW_TO_RACE)@p' | \
	CGO_ENABLED=0 xargs -r go test -vet=off -count=1 -timeout 20m

# All else is static, as the programs are, and so shares one set of compiled packages.
build lint test-short test-real bench soak fuzz: export CGO_ENABLED = 0

# The seed of the tests' random choices is the commit, unless SEED or this variable is set.
test test-race test-real soak: export PLENUM_TEST_SEED ?= $(or $(SEED),$(shell git rev-parse HEAD))
PRINT_SEED = @echo "To repeat this run's random choices: make $@ SEED=$$PLENUM_TEST_SEED"

.PHONY: help build dist fuzz demo test-short test test-race test-real lint tidy bench soak

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile | expand -t 12

build: ## Build plenum, plenumd and plenum-hook into bin/
	go build -o bin/ ./cmd/...

dist: ## Build the archives and Debian packages for amd64 and arm64 into dist/; takes VERSION=1.2.3
	rm -rf dist
	go run ./internal/dev/dist -version "$(VERSION)"

demo: build ## Deploy a charm, kill the controller and watch all recover
	@PATH="$(CURDIR)/bin:$$PATH" bash docs/examples/demo.sh

test-short: ## Run the quick tests of the packages that have changed
	$(call in-each-module,$(SHORT_PACKAGES) | xargs -r go test -short -vet=off)

test: ## Run the tests that need only Go and git
	$(PRINT_SEED)
	$(call in-each-module,$(TEST_RACED); raced=$$?; $(TEST_UNRACED) && [ $$raced = 0 ])

test-race: ## Run the same tests, all under the race detector, with the agents that they start
	$(PRINT_SEED)
	$(call in-each-module,go test -race -vet=off -count=1 -timeout 40m ./...)

test-real: ## Install LXD, sshd, Prometheus, Chromium and Python, and test against them (Debian, as root)
	bash .ci/install-real
	$(PRINT_SEED)
	$(call in-each-module,$(REAL_PACKAGES) | xargs -r go test -tags real -run '^TestReal' -vet=off -p 3 -count=1 -timeout 20m)

FUZZTIME ?= 30s
fuzz: ## Fuzz each parser for FUZZTIME
	set -e; for test in $$(git grep -o '^func Fuzz\w*' -- '*_test.go' | sed 's|/[^/]*:func |:|'); do \
		go test "./$${test%:*}" -run '^$$' -fuzz "^$${test#*:}\$$" -fuzztime $(FUZZTIME); \
	done

lint: $(GOLANGCI_LINT) $(VENV)/installed ## Run the linters, go vet among them, and the type checkers
	$(call in-each-module,go mod tidy -diff && $(GOLANGCI_LINT) run --config $(CURDIR)/.golangci.yml ./...)
	$(VENV)/bin/ruff check --no-cache $(CHARMS) internal/dev/e2e/clients
	$(VENV)/bin/ruff format --no-cache --check $(CHARMS) internal/dev/e2e/clients
	set -e; for src in $(CHARMS)/*/src; do $(VENV)/bin/mypy --config-file $(CHARMS)/mypy.ini --cache-dir $(TOOLS)/mypy-cache $$src; done

tidy: ## Tidy every go.mod, as is needed after a change to the main module's requirements
	$(call in-each-module,go mod tidy)

bench: ## Measure the speed and memory targets of docs/reference/performance.md
	cd internal/dev/bench/engine && go run .
	go run ./internal/dev/bench/hook
	go run ./internal/dev/bench/units
	go run ./internal/dev/bench/clients
	go run ./internal/dev/bench/machines
	go run ./internal/dev/bench/scale

soak: ## Check the store's histories, and change a model while its agents are killed 300 times (as root; KILLS and SEED)
	$(PRINT_SEED)
	go test -C internal/dev/linearizability -count=1 -v -timeout 20m -duration 3m
	go test -tags real -count=1 -v -timeout 90m ./internal/dev/e2e/soak -kills $(or $(KILLS),300)

$(GOLANGCI_LINT):
	CGO_ENABLED=0 GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)

$(VENV)/installed: $(CHARMS)/lint-requirements.txt
	python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --disable-pip-version-check --requirement $<
	touch $@
