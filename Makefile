# `make demo` and `make test` set up all that they need on Debian or Raspberry Pi OS, given Rust.

BUILD_PACKAGES := build-essential pkg-config libasound2-dev ca-certificates
TEST_PACKAGES := mosquitto mosquitto-clients openssl sox libsox-fmt-mp3
SAYSO := $(or $(CARGO_TARGET_DIR),target)/release/sayso

.PHONY: demo test test-home-assistant build model bench lint

demo: build
	$(SAYSO) demo

# In release mode: the recogniser is too slow without optimisation.
test: model
	@scripts/install_packages.sh $(TEST_PACKAGES)
	cargo test --release --locked --all-features

# A real Home Assistant, installed once under target/, in a network of its own that has only loopback.
test-home-assistant: model
	@scripts/install_packages.sh mosquitto iproute2 sox
	tests/home_assistant/run.sh $(SAYSO)

build:
	@scripts/install_packages.sh $(BUILD_PACKAGES)
	cargo build --release --locked

model: build
	$(SAYSO) model tiny base

bench: model
	@scripts/install_packages.sh mosquitto
	cargo bench --locked --bench '*'

lint:
	cargo fmt --check
	cargo clippy --locked --all-targets --all-features -- -D warnings
	cargo check --locked --no-default-features
	RUSTDOCFLAGS="-D warnings" cargo doc --locked --no-deps --all-features
