#!/usr/bin/env bash
# Installs Sayso outside the checkout in each of three ways, and runs its demo from there.
set -euo pipefail
checkout=$(realpath "$(dirname "$0")/..")
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$checkout/target}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

demo() {
    "$1" demo >demo.txt
    grep -q 'Reading lamp on' demo.txt || { cat demo.txt && exit 1; }
    echo "The demo runs from $2."
}

deb=$(ls -t "$CARGO_TARGET_DIR"/sayso_*_"$(dpkg --print-architecture)".deb | head -1)
mkdir -p system/var/lib/dpkg
install_deb() {
    PATH=$PATH:/usr/sbin dpkg --root "$scratch/system" --log "$scratch/dpkg.log" \
        --force-depends,not-root,script-chrootless -i "$deb" >dpkg.txt 2>&1 || { cat dpkg.txt && exit 1; }
}
install_deb
echo '# mine' >>system/etc/sayso/sayso.toml
install_deb
grep -q '# mine' system/etc/sayso/sayso.toml
ls system/usr/share/{man/man1/sayso.1.gz,bash-completion/completions/sayso,zsh/vendor-completions/_sayso} >/dev/null
sed "s|/usr/bin/sayso|$scratch/system&|" system/lib/systemd/system/sayso.service >sayso.service
complaints=$(systemd-analyze verify --man=no ./sayso.service 2>&1)
[ -z "$complaints" ] || { echo "$complaints" && exit 1; }
for relation in Wants After; do
    grep -Eq "^$relation=(.* )?modprobe@snd.service( |$)" sayso.service ||
        { echo "Without $relation=modprobe@snd.service, systemd may drop DeviceAllow=char-alsa." && exit 1; }
done
# Each other program that the unit runs comes from a package that ours depends on.
sed -n 's/^Exec[A-Za-z]*=\([^ ]*\).*/\1/p' sayso.service | grep -v /sayso$ | while read -r program; do
    package=$(dpkg-query --search "*bin/${program##*/}" | cut -d: -f1)
    dpkg-deb --field "$deb" Depends | grep -qw "$package" || { echo "$program needs $package." && exit 1; }
done
systemd-analyze security --offline=true --threshold=25 ./sayso.service | tail -1
demo system/usr/bin/sayso "the .deb, whose settings survive an upgrade"

cargo package --quiet --locked --no-verify --allow-dirty --manifest-path "$checkout/Cargo.toml"
tar xf "$(ls -t "$CARGO_TARGET_DIR"/package/sayso-*.crate | head -1)"
cargo install --quiet --locked --path sayso-*/ --root from-package
demo from-package/bin/sayso "cargo package"

cargo install --quiet --locked --git "file://$checkout" --root from-git sayso
demo from-git/bin/sayso "a git URL"
