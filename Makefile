# Property tests get a fixed seed here. RAPID_SEED=0 picks a new one each run.
export RAPID_SEED ?= 1
PKG ?= ./...
TESTFLAGS ?=
# The last release, whose API make apidiff compares with.
BASE ?= fbcb8bd
CONFORMANCE ?= $(dir $(wildcard internal/conformance/*/go.mod))

.PHONY: test race lint conformance bench cross apidiff

# Tests against a real server spend much of their time waiting, so more packages run than there are cores.
test:
	hack/with-tools go test -p $$(($$(getconf _NPROCESSORS_ONLN) + 2)) -timeout 40m $(TESTFLAGS) $(PKG)

race:
	hack/with-tools go test -timeout 40m -race -short $(TESTFLAGS) $(PKG)

lint:
	hack/with-tools golangci-lint run $(PKG)
	set -e; for module in $(CONFORMANCE); do (cd $$module && $(CURDIR)/hack/with-tools golangci-lint run ./...); done

conformance:
	DAYTWO_FULL_SWEEPS=1 hack/with-tools go test -timeout 120m -run Faults $(TESTFLAGS) $(PKG)
	set -e; for module in $(CONFORMANCE); do hack/with-tools go -C $$module test -timeout 60m $(TESTFLAGS) ./...; done

# One package at a time, so that each is alone with its baseline.
bench:
	hack/with-tools go test -p 1 -timeout 60m -run '^$$' -bench . -benchtime 1x $(TESTFLAGS) $(PKG)

cross:
	GOOS=darwin GOARCH=arm64 go build ./...
	GOOS=windows GOARCH=amd64 go build ./...

apidiff:
	hack/apidiff $(BASE)
