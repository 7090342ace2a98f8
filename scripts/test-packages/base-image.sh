#!/usr/bin/env bash
# Makes base.tar, the root of a small Debian image, so that the image tests pull nothing.
set -euo pipefail

[ ! -f base.tar ] || exit 0
root=$(mktemp -d "$PWD/base.XXXXXX")
trap 'rm -rf --one-file-system "$root" "$root.tar"' EXIT
chmod 755 "$root"
# In a mount namespace of its own, an interrupted run leaves nothing mounted.
unshare --mount debootstrap --variant=minbase bookworm "$root" >/dev/null
rm -rf "$root"/usr/share/{doc,info,locale,man} "$root"/var/{cache/apt,lib/apt/lists}
tar -C "$root" -cf "$root.tar" .
mv "$root.tar" base.tar
