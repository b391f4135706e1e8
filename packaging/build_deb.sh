#!/usr/bin/env bash
# Builds target/sayso_VERSION_ARCHITECTURE.deb. Usage: build_deb.sh amd64|arm64
set -euo pipefail
cd "$(dirname "$0")/.."
umask 022
program=$(scripts/cargo_for.sh "$1")
native=$(scripts/cargo_for.sh "$(dpkg --print-architecture)")
version=$("$native" --version | cut -d' ' -f2)
root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT
chmod 755 "$root"

install -D "$program" "$root/usr/bin/sayso"
install -Dm644 firmware-config/sayso.service -t "$root/lib/systemd/system"
install -Dm644 firmware-config/sayso.toml -t "$root/etc/sayso"
install -Dm644 firmware-config/{sayso-blueprint.yaml,mosquitto.acl} -t "$root/usr/share/sayso"
install -Dm644 firmware-config/boards/* -t "$root/usr/share/sayso/boards"
install -Dm644 keywords/examples/* -t "$root/usr/share/sayso/examples"
install -Dm644 README.md CHANGELOG.md docs/* -t "$root/usr/share/doc/sayso"
# The cards hold the credits and notices of the data that the built-in models were made from.
cat LICENSE-MIT LICENSE-APACHE models/*.md >"$root/usr/share/doc/sayso/copyright"
"$native" generate "$root/usr/share"
gzip -9n "$root"/usr/share/man/man1/*

install -D packaging/{postinst,prerm,postrm} -t "$root/DEBIAN"
echo /etc/sayso/sayso.toml >"$root/DEBIAN/conffiles"
glibc=$(grep -ao 'GLIBC_2\.[0-9]*' "$program" | sort -V | tail -1 | cut -d_ -f2)
cat >"$root/DEBIAN/control" <<CONTROL
Package: sayso
Version: $version
Architecture: $1
Maintainer: The Sayso project
Installed-Size: $(du -sk "$root" | cut -f1)
Depends: libc6 (>= $glibc), libgcc-s1, libasound2t64 | libasound2, adduser, ca-certificates, procps, tzdata
Recommends: espeak-ng
Suggests: mosquitto
Section: sound
Priority: optional
Description: offline voice controller for the home
 Understands spoken English and Mandarin on the board itself, and controls
 devices through Home Assistant, Zigbee2MQTT, Tasmota or plain MQTT.
CONTROL
dpkg-deb --root-owner-group -Zgzip --build "$root" "${CARGO_TARGET_DIR:-target}/sayso_${version}_$1.deb"
