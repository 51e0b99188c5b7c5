export CGO_ENABLED = 0
PREFIX ?= $(HOME)/.local
GO_BUILD = go build -trimpath -ldflags '-s -w'
# Each package of scripts runs many at once already. RAPID_SEED makes the property tests repeatable.
GO_TEST = GITRIG_TEST_BINARY="$$PWD/bin/gitrig" RAPID_SEED=$${RAPID_SEED:-1} go test -trimpath -vet=off -count=1

.PHONY: build tmux demo test tools test-real test-versions race fuzz lint peers bench soak docs install dist

# Linux maps the linker's own output in 2 MB pieces, which adds megabytes to each run. A copy is mapped page by page.
build:
	$(GO_BUILD) -o bin/.linked ./cmd/gitrig
	cp bin/.linked bin/.copy.$$$$ && mv bin/.copy.$$$$ bin/gitrig

tmux:
	@scripts/need tmux

demo: tmux build
	bin/gitrig demo

test: tmux build
	@scripts/need perl ps=procps ssh-keygen=openssh-client
	$(GO_TEST) ./...

tools:
	scripts/tools

test-real: tmux tools build
	$(GO_TEST) -tags real -p 1 -timeout 30m $$(scripts/packages-with real)

# The default tests again, on the oldest git and tmux that gitrig takes and on the newest.
test-versions: tools build
	for versions in oldest newest; do PATH="$$PWD/.tools/$$versions:$$PATH" $(GO_TEST) $${PACKAGES:-./...} || exit; done

lint:
	scripts/tools lint
	.tools/bin/golangci-lint run ./...
	go vet -tags real ./...

peers: tools
	scripts/tools peers

bench: tmux build
	go run -trimpath ./bench $(SECTIONS)

soak: tmux build
	$(GO_TEST) -tags real -timeout 30m -v ./testscripts/soak -run TestStorm -faults $${FAULTS:-1000} -seed $${SEED:-1}

# The scripts get a binary with the race detector too. Its reports go to files, as no script reads the tick's output.
race: export CGO_ENABLED = 1
race: export GORACE = log_path=$(CURDIR)/bin/race/report atexit_sleep_ms=0
race: tmux
	rm -rf bin/race
	go build -race -trimpath -ldflags '-s -w' -o bin/race/gitrig ./cmd/gitrig
	GITRIG_TEST_BINARY="$$PWD/bin/race/gitrig" go test -race -trimpath -vet=off -count=1 -timeout 30m ./...
	! cat bin/race/report.* 2>/dev/null

fuzz:
	scripts/fuzz $${FUZZTIME:-30s}

docs:
	go run -trimpath ./scripts/manual docs/commands.md

install: export PREFIX := $(PREFIX)
install: build
	@scripts/install

dist: build
	GO_BUILD="$(GO_BUILD)" scripts/dist
