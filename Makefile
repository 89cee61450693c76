LINTER_VERSION := v2.15.0
LINTER := build/tools/golangci-lint-$(LINTER_VERSION)
VERSION ?= $(shell git describe --tags --match 'v*' --dirty 2>/dev/null || echo dev)
BINARY := build/escrowmq

.PHONY: build dist demo test lint soak fuzz bench bench-all scale tools

build:
	CGO_ENABLED=0 go build -trimpath -tags timetzdata -o $(BINARY) \
		-ldflags '-X github.com/escrowmq/escrowmq/internal/version.Number=$(VERSION) $(LINKFLAGS)' ./cmd/escrowmq

dist:
	scripts/dist.sh $(VERSION) $(PLATFORMS)

# The stock client has data races of its own, so the suites that use it run without the detector.
# The Java tests have a run of their own, so that their JVMs do not upset the others' timing.
test: tools
	go test ./...
	go test -race $$(go list ./... | grep -v /test/)
	ESCROWMQ_TEST_OPTIONAL=1 go test -count=1 ./test/optional/gomaster ./test/optional/sql92
	ESCROWMQ_TEST_OPTIONAL=1 go test -count=1 ./test/mysql
	ESCROWMQ_TEST_OPTIONAL=1 go test -count=1 ./test/console ./test/mqadmin
	$(MAKE) demo DEMOFLAGS='-orders 300 -kills 3'
	ESCROWMQ_TEST_OPTIONAL=1 go test -count=1 ./examples/shop/order ./examples/shop/payment
	ESCROWMQ_TEST_JAVA=1 go test -count=1 -run '^TestJava' ./test/compat

lint: $(LINTER)
	test/rig/need.sh shellcheck npx
	go mod tidy -diff
	go vet ./...
	$(LINTER) run ./...
	git ls-files '*.sh' .ci/run | xargs shellcheck
	npx --yes --package typescript@5.9 tsc --noEmit --allowJs --strict --target es2022 internal/console/static/console.js

soak: tools
	SIM_SEEDS=10000 go test -count=1 -timeout=1h ./test/sim
	ESCROWMQ_TEST_OPTIONAL=1 go test -count=1 -timeout=1h ./test/optional/planted
	ESCROWMQ_SOAK=1 go test -count=1 -timeout=1h ./test/failover ./test/limits
	ESCROWMQ_TEST_OPTIONAL=1 go test -count=1 -timeout=1h ./test/optional/rocketmq
	ESCROWMQ_TEST_OPTIONAL=1 test/rig/isolated.sh go test -count=1 -timeout=1h ./test/optional/migration

FUZZTIME ?= 5m
fuzz:
	grep -r --include=fuzz_test.go -o '^func Fuzz\w*' . | while IFS=': ' read -r file _ target; do \
		go test $$(dirname $$file) -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 20x || exit 1; \
	done

bench: tools
	test/rig/jars.sh test/bench/kafka/pom.xml kafka
	test/rig/isolated.sh go run ./test/bench $(BENCHFLAGS)

bench-all:
	$(MAKE) bench BENCHFLAGS='-all $(BENCHFLAGS)'

scale:
	ESCROWMQ_TEST_OPTIONAL=1 go test -count=1 -timeout=2h -v ./test/scale $(SCALEFLAGS)

demo:
	test/rig/need.sh mariadb-install-db
	go run ./examples/shop/demo $(DEMOFLAGS)

# What running Apache RocketMQ, its Java clients, MariaDB and a browser takes.
tools:
	test/rig/need.sh java javac mvn ip mariadb-install-db chromium
	test/rig/rocketmq/install.sh
	test/java/install.sh
	go mod download

$(LINTER):
	@echo "Installing golangci-lint into build/tools."
	GOBIN=$(CURDIR)/build/tools go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINTER_VERSION)
	mv build/tools/golangci-lint $@
