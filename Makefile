VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)
PREFIX  ?= $(if $(filter 0,$(shell id -u)),/usr/local,$(HOME)/.local)
LDFLAGS  = -s -w -X github.com/sub/sub/cmd.version=$(VERSION)
# Terraform takes only a release's number. Any other build counts as 0.0.1.
PROVIDER_VERSION ?= $(or $(shell echo '$(VERSION)' | sed -n 's/^v\([0-9]*\.[0-9]*\.[0-9]*\)$$/\1/p'),0.0.1)
PROVIDER_LDFLAGS = -s -w -X main.version=$(PROVIDER_VERSION)
CONTROLLER_LDFLAGS = -s -w -X main.version=$(VERSION)
# The race detector needs a C compiler, so it is for CI: make test TESTFLAGS=-race
TESTFLAGS ?=
# How many modules are tested at once. The controller's tests mostly wait.
TESTJOBS ?= 3
# How many packages of a module, and tests of a package, run at once. It is more than the cores, since tests wait.
TESTWIDTH ?= $(shell expr "$$(getconf _NPROCESSORS_ONLN)" + 2)
# Tests start thousands of short-lived Go programs, which spend less with fewer collections.
TESTGOGC ?= 400
TAGS = soak,e2e,bench,vm,pod

# $(call sources,PATTERN) finds files without git, which an archive lacks.
sources = $(sort $(shell find . \( -name '.?*' -o -path ./dist \) -prune -o -name '$(1)' -print))
MODULES = $(dir $(call sources,go.mod))
MODULE_TESTS = $(MODULES:=module-test)
# $(call each_module,COMMAND) runs it in every Go module, and fails if it failed in any.
each_module = status=0; for module in $(MODULES); do (cd $$module && $(1)) || status=1; done; exit $$status

.PHONY: build sub provider controller demo test lint vet-ports tidy-check docs model stories soak e2e vm powercut pod bench install dist clean $(MODULE_TESTS)

build: sub provider controller

sub:
	CGO_ENABLED=0 go build -trimpath -ldflags '$(LDFLAGS)' -o bin/sub ./cmd/sub

provider:
	CGO_ENABLED=0 go build -C integrations/terraform -trimpath -ldflags '$(PROVIDER_LDFLAGS)' -o '$(CURDIR)/bin/terraform-provider-sub' .

controller:
	CGO_ENABLED=0 go build -C integrations/kubernetes -trimpath -ldflags '$(CONTROLLER_LDFLAGS)' -o '$(CURDIR)/bin/sub-controller' .

demo: sub
	bin/sub demo

test: build
	$(MAKE) --no-print-directory --keep-going --jobs $(TESTJOBS) $(MODULE_TESTS)

# The longest packages start first, so that none is left to run alone. Vetting is for make lint.
./module-test: LONGEST = ./fleet ./cmd ./test/...
./integrations/kubernetes/module-test: LONGEST = ./test
$(MODULE_TESTS):
	GOGC=$(TESTGOGC) SUB_BINARY='$(CURDIR)/bin/sub' SUB_PROVIDER='$(CURDIR)/bin/terraform-provider-sub' \
		go test -C $(@D) -timeout 30m -vet off -p $(TESTWIDTH) -parallel $(TESTWIDTH) $(TESTFLAGS) $(LONGEST) ./...

lint:
	$(call each_module,go vet -tags $(TAGS) ./...)
	$(call each_module,golangci-lint run --build-tags $(TAGS))
	shellcheck .ci/run $(call sources,*.sh)

# The other systems that make dist builds for. Only the controller has no build for macOS.
vet-ports:
	$(call each_module,CGO_ENABLED=0 GOARCH=arm64 go vet -trimpath ./...)
	CGO_ENABLED=0 GOOS=darwin GOARCH=arm64 go vet -trimpath ./...
	CGO_ENABLED=0 GOOS=darwin GOARCH=arm64 go vet -C integrations/terraform -trimpath ./...

tidy-check:
	$(call each_module,go mod tidy -diff)

# Rewrites the tables of keys in docs/, and the provider's reference, from fleet/internal/config/keys.go;
# the custom resources' definitions from their Go types; and the output of the manual's sessions.
docs: sub
	go test ./fleet/internal/config -run TestManual -update
	go test -C integrations/terraform ./internal/provider -run TestReference -update
	go generate -C integrations/kubernetes ./...
	SUB_BINARY='$(CURDIR)/bin/sub' go test ./test/docs -run TestSessions -update

# Checks the protocols with spin, which needs a C compiler.
model:
	test/model/check.sh

# Tells sub generated stories, on every core. STORIES_SEED is the first one's seed.
STORIES ?= 10000
stories:
	STORIES=$(STORIES) go test -count 1 -timeout 0 -v -run TestStories ./test/stories

# These six need root, to make throwaway hosts.
soak: sub
	SUB_BINARY=$(CURDIR)/bin/sub go test -count 1 -timeout 180m -v -tags soak ./test/soak

e2e: sub
	SUB_BINARY=$(CURDIR)/bin/sub go test -count 1 -timeout 60m -v -tags e2e ./test/e2e

vm: sub
	SUB_BINARY=$(CURDIR)/bin/sub go test -count 1 -timeout 60m -v -tags vm -skip PowerCut ./test/vm

powercut: sub
	SUB_BINARY=$(CURDIR)/bin/sub go test -count 1 -timeout 180m -v -tags vm -run PowerCut ./test/vm

pod:
	go test -C integrations/kubernetes -count 1 -timeout 30m -v -tags pod -exec '$(CURDIR)/integrations/kubernetes/test/node/enclose.sh' -run '^TestPod$$' ./test

bench: build
	SUB_BINARY=$(CURDIR)/bin/sub go test -count 1 -timeout 60m -v -tags bench -run '^$$' -bench . -benchtime 1x ./test/bench
	SUB_BINARY=$(CURDIR)/bin/sub SUB_PROVIDER=$(CURDIR)/bin/terraform-provider-sub go test -C integrations/terraform -count 1 -v -run '^$$' -bench . -benchtime 1x .
	SUB_CONTROLLER=$(CURDIR)/bin/sub-controller go test -C integrations/kubernetes -count 1 -timeout 120m -v -tags bench -run '^$$' -bench . -benchtime 1x ./test

install: build
	packaging/install.sh bin/sub '$(DESTDIR)$(PREFIX)'
	packaging/install-provider.sh bin/terraform-provider-sub '$(PROVIDER_VERSION)' '$(DESTDIR)$(PREFIX)'
	install -m 755 bin/sub-controller '$(DESTDIR)$(PREFIX)/bin/sub-controller'

dist: build
	packaging/dist.sh '$(VERSION)' '$(LDFLAGS)'
	packaging/dist-provider.sh '$(PROVIDER_VERSION)' '$(PROVIDER_LDFLAGS)'
	packaging/dist-controller.sh '$(VERSION)' '$(CONTROLLER_LDFLAGS)' dist/kubernetes amd64 arm64

clean:
	rm -rf bin dist
