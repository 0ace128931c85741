SHELL := bash
export CGO_ENABLED := 0
export PATH := $(CURDIR)/.tools/bin:$(PATH)

.PHONY: build demo test lint tools

build:
	go build -o bin/driftlens ./cmd/driftlens

demo: build
	bin/driftlens demo

# Without -v, go test does not show what it skipped.
test: tools
	set -o pipefail; go test -timeout 40m -v ./... 2>&1 | awk -f scripts/test-summary.awk

lint:
	@scripts/tools.sh golangci-lint
	go vet ./...
	golangci-lint run

tools:
	@scripts/tools.sh
