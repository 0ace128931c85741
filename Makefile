SHELL := bash
export CGO_ENABLED := 0
export PATH := $(CURDIR)/.tools/bin:$(PATH)

.PHONY: bench build demo dist fuzz soak test lint tools

build:
	go build -o bin/driftlens ./cmd/driftlens

demo: build
	bin/driftlens demo

# docs/install.md describes VERSION, PLATFORMS and DIST.
dist:
	@scripts/dist.sh

# Without -v, go test does not show what it skipped.
test: tools
	set -o pipefail; go test -timeout 40m -v ./... 2>&1 | awk -f scripts/test-summary.awk

# `make test` runs the same test with 100 checks.
SOAK_CHECKS ?= 2000
soak:
	SOAK_CHECKS=$(SOAK_CHECKS) go test ./server -run '^TestSoak$$' -count 1 -timeout 60m -v

# docs/benchmarks.md gives the method. BENCH chooses among the benchmarks.
BENCH ?= .
bench: build tools
	go test ./internal/bench -run '^$$' -bench '$(BENCH)' -benchtime 3x -timeout 60m -v

# FUZZ chooses among the targets by name, and FUZZTIME is the time for each (10s).
fuzz:
	scripts/fuzz.sh

lint: web/node_modules/.package-lock.json
	@scripts/tools.sh golangci-lint
	go vet ./...
	golangci-lint run
	npm --prefix web run --silent lint

# Node is needed for linting only. npm writes this file at the end of an install.
web/node_modules/.package-lock.json: web/package.json web/package-lock.json
	npm --prefix web ci --ignore-scripts --no-audit --no-fund

tools:
	@scripts/tools.sh
