#!/usr/bin/env bash
# Makes docker-root, a Debian 13 system with Docker Engine and BuildKit. Debian 12's Docker cannot read zstd layers.
set -euo pipefail

[ ! -d docker-root ] || exit 0
root=$(mktemp -d "$PWD/docker.XXXXXX")
trap 'rm -rf --one-file-system "$root"' EXIT
chmod 755 "$root"
# In a mount namespace of its own, an interrupted run leaves nothing mounted.
unshare --mount debootstrap --variant=minbase trixie "$root" >/dev/null
# This keeps the packages from starting their services.
printf '#!/bin/sh\nexit 101\n' >"$root/usr/sbin/policy-rc.d"
chmod +x "$root/usr/sbin/policy-rc.d"
DEBIAN_FRONTEND=noninteractive chroot "$root" sh -c \
  'apt-get update && apt-get install --yes --no-install-recommends docker.io docker-cli docker-buildx' >/dev/null 2>&1
rm -rf "$root"/var/{cache/apt,lib/apt/lists}
mv "$root" docker-root
