#!/usr/bin/env bash
# Builds Sayso for a Debian architecture, and prints the program's path. Usage: cargo_for.sh amd64|arm64
set -euo pipefail
cd "$(dirname "$0")/.."
target_dir=${CARGO_TARGET_DIR:-$PWD/target}

if [ "$1" = "$(dpkg --print-architecture)" ]; then
    cargo build --release --locked
    echo "$target_dir/release/sayso"
    exit
fi
case $1 in
    arm64) cpu=aarch64 ;;
    amd64) cpu=x86_64 ;;
    *) echo "The architecture must be amd64 or arm64." >&2 && exit 2 ;;
esac
triple=$cpu-unknown-linux-gnu
scripts/install_packages.sh "gcc-${cpu/_/-}-linux-gnu" "libc6-dev-$1-cross" "libasound2-dev:$1" >&2

if [ ! -d "$(rustc --print target-libdir --target "$triple")" ]; then
    if command -v micromamba >/dev/null; then
        # This is also the oldest Rust that Sayso supports.
        rust=$target_dir/rust-$cpu
        [ -x "$rust/bin/cargo" ] || micromamba create --yes --quiet --prefix "$rust" --override-channels \
            --channel conda-forge rust=1.94.0 "rust-std-$triple=1.94.0" >&2
        export PATH=$rust/bin:$PATH
    else
        rustup target add "$triple"
    fi
fi
variable=${triple//-/_}
env "CARGO_TARGET_${variable^^}_LINKER=$cpu-linux-gnu-gcc" PKG_CONFIG_ALLOW_CROSS=1 \
    "PKG_CONFIG_LIBDIR=/usr/lib/$cpu-linux-gnu/pkgconfig" \
    cargo build --release --locked --target "$triple" --target-dir "$target_dir/cross"
echo "$target_dir/cross/$triple/release/sayso"
