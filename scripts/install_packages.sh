#!/bin/sh
# Installs those of the given Debian packages that are missing.
set -eu

if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian. Make sure that you have your system's equivalent of: $*" >&2
    exit 0
fi
missing=""
for package in "$@"; do
    case $package in *:*) architecture=${package#*:} ;; *) architecture=$(dpkg --print-architecture) ;; esac
    dpkg-query -W -f '${db:Status-Status} ${Architecture}\n' "$package" 2>/dev/null |
        grep -Eq "^installed ($architecture|all)$" || missing="$missing $package"
done
[ -n "$missing" ] || exit 0

echo "Installing:$missing" >&2
[ "$(id -u)" = 0 ] && as_root="" || as_root=sudo
for package in $missing; do
    case $package in *:*) $as_root dpkg --add-architecture "${package#*:}" ;; esac
done
$as_root apt-get update -qq
# shellcheck disable=SC2086
$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
