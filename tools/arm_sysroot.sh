#!/bin/sh
# Usage: arm_sysroot.sh FOLDER. Unpacks Debian's arm64 libraries there. It needs no root, and installs nothing.
set -eu
mkdir -p "$1.new/apt/lists/partial" "$1.new/apt/archives/partial"
apt=$(realpath "$1.new/apt")
: > "$apt/status"
arm_apt() {
    apt-get --yes -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Acquire::Languages=none \
        -o Dir::State="$apt" -o Dir::State::status="$apt/status" -o Dir::Cache="$apt" -o Debug::NoLocking=1 "$@"
}
arm_apt update
arm_apt install --download-only --no-install-recommends \
    libcmocka-dev libcurl4-openssl-dev libjansson-dev libpng-dev libssl-dev libyaml-dev zlib1g-dev
for package in "$apt"/archives/*.deb; do
    dpkg-deb --extract "$package" "$1.new"
done
rm -r "$apt"
# A link to /lib/... means the folder's own /lib.
find "$1.new" -type l -lname '/*' -exec sh -c 'ln -sfnr "$0$(readlink "$1")" "$1"' "$1.new" {} \;
mv "$1.new" "$1"
