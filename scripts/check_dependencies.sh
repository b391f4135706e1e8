#!/usr/bin/env bash
# Licences, bans and sources; and advisories, where their database can be reached.
set -euo pipefail
cd "$(dirname "$0")/.."
tools=${CARGO_TARGET_DIR:-$PWD/target}/cargo-deny
export PATH=$PATH:$tools/bin

if ! command -v cargo-deny >/dev/null; then
    if command -v micromamba >/dev/null; then
        micromamba create --yes --quiet --prefix "$tools" --override-channels --channel conda-forge cargo-deny
    else
        cargo install --locked --root "$tools" cargo-deny
    fi
fi
cargo deny --locked check licenses bans sources
if timeout 60 cargo deny fetch db 2>/dev/null; then
    cargo deny --locked check advisories
else
    echo "Advisories were NOT checked: their database cannot be reached." >&2
fi
