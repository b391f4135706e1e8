#!/usr/bin/env bash
# The arm64 program must get the same commands from the built-in recordings as this machine's, with the
# instruction sets of a Pi 3 or Zero 2 (cortex-a53) and of a Pi 5 (cortex-a76).
set -euo pipefail
cd "$(dirname "$0")/.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
arm=$(scripts/cargo_for.sh arm64)

commands() {
    "$@" hear --json --model tiny --home keywords/examples/home-en.toml --room kitchen assets/demo/*.ogg |
        jq -c '[.file, .outcome, (.commands[] | [.device, .operation, .attribute, .value])]'
}
commands "$(scripts/cargo_for.sh "$(dpkg --print-architecture)")" >"$scratch/native"
grep -q '"reading_lamp","on"' "$scratch/native"

declare -A runs
for cpu in cortex-a53 cortex-a76; do
    commands qemu-aarch64-static -cpu $cpu "$arm" >"$scratch/$cpu" &
    runs[$cpu]=$!
done
for cpu in "${!runs[@]}"; do
    wait "${runs[$cpu]}"
    diff "$scratch/native" "$scratch/$cpu"
    echo "$cpu gives the same commands, with the $(qemu-aarch64-static -cpu "$cpu" "$arm" model tiny | tail -1)"
done
