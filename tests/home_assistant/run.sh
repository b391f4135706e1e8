#!/usr/bin/env bash
# Installs Home Assistant once, and runs the tests beside this file. Usage: run.sh SAYSO [PYTEST ARGUMENT]...
set -euo pipefail
here=$(dirname "$(realpath "$0")")
SAYSO=$(realpath "$1")
export SAYSO
shift

version=2026.12.4
place=$here/../../target/home-assistant-$version
mark=installed-$(cat "$0" "$here/requirements.py" | cksum | cut -d" " -f1)
if [ ! -e "$place/$mark" ]; then
    rm -rf "$place"
    if command -v python3.14 >/dev/null; then
        python3.14 -m venv "$place"
    elif command -v micromamba >/dev/null; then
        micromamba create --yes --quiet --prefix "$place" --override-channels --channel conda-forge python=3.14 pip
    else
        echo "Home Assistant needs python3.14. Install it, or micromamba, which can fetch it." >&2
        exit 1
    fi
    "$place/bin/python" -m pip install --quiet --root-user-action ignore uv
    install=("$place/bin/uv" pip install --quiet --no-cache --python "$place/bin/python")
    "${install[@]}" "homeassistant==$version" pytest
    "$place/bin/python" "$here/requirements.py" >"$place/requirements.txt"
    "${install[@]}" --requirements "$place/requirements.txt"
    # A real satellite program. It needs an older Wyoming than Home Assistant, and its zeroconf is not used.
    "${install[@]}" --target "$place/satellite" --no-deps wyoming-satellite==1.0.0 wyoming==1.4.1 pyring-buffer==1.0.0
    touch "$place/$mark"
fi

# In a network of their own, the servers can use their usual ports and can reach nothing else.
[ "$(id -u)" = 0 ] && as_root=() || as_root=(--map-root-user)
PATH=$PATH:/usr/sbin exec unshare --net "${as_root[@]}" sh -c 'ip link set lo up && exec "$@"' - \
    "$place/bin/python" -m pytest -q -p no:cacheprovider "$here" "$@"
