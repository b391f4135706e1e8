# Each target sets up all that it needs on Debian or Raspberry Pi OS, given Rust.

BUILD_PACKAGES := build-essential pkg-config libasound2-dev ca-certificates
TEST_PACKAGES := mosquitto mosquitto-clients openssl sox libsox-fmt-mp3 ffmpeg espeak-ng chromium
SAYSO := $(or $(CARGO_TARGET_DIR),target)/release/sayso
ARCHITECTURES := arm64 amd64

.PHONY: demo test test-home-assistant test-boards test-installs build model deb bench soak fuzz lint

demo: build
	$(SAYSO) demo

# In release mode: the recogniser is too slow without optimisation.
test: model
	@scripts/install_packages.sh $(TEST_PACKAGES)
	@command -v npm >/dev/null || scripts/install_packages.sh nodejs npm
	cargo test --release --locked --all-features

# A real Home Assistant, installed once under target/, in a network of its own that has only loopback.
test-home-assistant: model
	@scripts/install_packages.sh mosquitto iproute2 ffmpeg
	tests/home_assistant/run.sh $(SAYSO)

test-boards: model
	@scripts/install_packages.sh qemu-user-static jq
	packaging/test_boards.sh

test-installs: model deb
	@scripts/install_packages.sh systemd
	packaging/test_installs.sh

build:
	@scripts/install_packages.sh $(BUILD_PACKAGES)
	cargo build --release --locked

model: build
	$(SAYSO) model tiny base

deb: build
	for architecture in $(ARCHITECTURES); do packaging/build_deb.sh $$architecture || exit; done

bench: model
	@scripts/install_packages.sh mosquitto mosquitto-clients chromium
	cargo bench --locked --bench understanding --bench manner --bench arbitration --bench talk --bench last_word --bench large_home --bench schedule --bench satellites --bench page

soak: model
	@scripts/install_packages.sh mosquitto mosquitto-clients
	cargo bench --locked --bench soak

# The fuzzers of `make test`, for longer and from a new seed.
fuzz: model
	SAYSO_FUZZ_SCALE=50 cargo test --release --locked --all-features fuzz

lint:
	cargo fmt --check
	cargo clippy --locked --all-targets --all-features -- -D warnings
	cargo check --locked --no-default-features
	RUSTDOCFLAGS="-D warnings" cargo doc --locked --no-deps --all-features
	scripts/check_dependencies.sh
