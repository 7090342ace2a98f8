#!/bin/sh
# Installs hatpin itself, against a digest.
set -eu

usage() {
  cat <<'EOF'
usage: install-hatpin.sh URL SHA256 [DIR]

  URL     A hatpin executable. {target} stands for this machine, as in x86_64-unknown-linux-musl
  SHA256  Its digest, or several with commas: one for each kind of machine
  DIR     Where it goes. By default /usr/local/bin for root, else ~/.local/bin
EOF
}

# The statuses are hatpin's own.
fail() {
  printf 'error: %s\nhelp: %s\n' "$2" "$3" >&2
  exit "$1"
}

has() {
  command -v "$1" >/dev/null
}

target() {
  case $(uname -sm) in
    'Linux x86_64') echo x86_64-unknown-linux-musl ;;
    'Linux aarch64' | 'Linux arm64') echo aarch64-unknown-linux-musl ;;
    'Darwin x86_64') echo x86_64-apple-darwin ;;
    'Darwin arm64') echo aarch64-apple-darwin ;;
    # Windows on Arm runs this build too.
    MINGW* | MSYS* | CYGWIN*) echo x86_64-pc-windows-msvc.exe ;;
    *) fail 2 "hatpin has no build for $(uname -sm)" 'it runs on Linux, macOS and Windows, on x86_64 and aarch64' ;;
  esac
}

download() {
  if has curl; then
    curl --fail --silent --show-error --location --globoff --retry 3 \
      --connect-timeout 30 --speed-limit 1 --speed-time 30 --output "$2" --url "$1"
  elif has wget; then
    wget -q -T 30 -O "$2" -- "$1"
  else
    fail 7 'neither curl nor wget is on PATH' 'install one of them'
  fi
}

sha256() {
  if has sha256sum; then sha256sum; else shasum -a 256; fi <"$1" | cut -d ' ' -f 1
}

case ${1-} in -h | --help) usage && exit ;; esac
if [ $# -lt 2 ] || [ $# -gt 3 ]; then
  usage >&2
  exit 2
fi

url=$1
case $url in *'{target}'*) url=${url%%'{target}'*}$(target)${url#*'{target}'} ;; esac

digests=$(printf %s "$2" | tr -d '[:space:]' | tr '[:upper:]' '[:lower:]' | sed 's/sha256://g')
printf '%s,\n' "$digests" | grep -Eq '^([0-9a-f]{64},)+$' ||
  fail 2 'SHA256 must be 64 hex digits, or several such with commas' "the release's SHA256SUMS file lists them"
has sha256sum || has shasum || fail 7 'neither sha256sum nor shasum is on PATH' 'install one of them'

if [ -n "${3-}" ]; then
  dir=$3
elif [ "$(id -u)" = 0 ]; then
  dir=/usr/local/bin
else
  dir=$HOME/.local/bin
fi
name=hatpin
if has cygpath; then name=hatpin.exe dir=$(cygpath -u -- "$dir"); fi
case $dir in /*) ;; *) dir=$PWD/$dir ;; esac
[ ! -d "$dir/$name" ] || fail 7 "$dir/$name is a directory" 'pass another DIR'

# Staged beside its place, so that one rename installs it, and under its own name, which Windows needs to run it.
staging=$(mkdir -p "$dir" && mktemp -d "$dir/.hatpin-download.XXXXXX") || fail 7 "cannot write to $dir" 'pass another DIR'
staged=$staging/$name
trap 'rm -rf "$staging"' EXIT
trap 'exit 130' HUP INT TERM

download "$url" "$staged" || fail 5 'the download failed' 'check the URL and the network'
actual=$(sha256 "$staged")
case ,$digests, in
  *",$actual,"*) ;;
  *) fail 4 "expected SHA-256 $digests, but the download has $actual" 'check that both are of one release' ;;
esac

chmod 755 "$staged"
version=$("$staged" --version </dev/null) || fail 6 'the download does not run here' "take the build for $(uname -sm)"
mv -f "$staged" "$dir/$name"
printf 'installed %s at %s\n' "$version" "$dir/$name"
