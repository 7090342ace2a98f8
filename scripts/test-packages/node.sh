#!/usr/bin/env bash
# Downloads the tarballs of a shipped lock (Gemini CLI's by default) into the working directory.
set -euo pipefail

lock=$(dirname "$0")/../../locks/${1:-gemini}.toml

awk -F '"' '
  /^name = / { name = $2; is_wanted = 1 }
  /^version = / { version = $2 }
  /^targets = / { is_wanted = /linux-x86_64-gnu/ }
  /^sha256 = / && is_wanted { print name "@" version }
' "$lock" | while read -r package; do
  [ -f "$(tr -- '/@' '--' <<<"${package#@}").tgz" ] || echo "$package"
done | xargs -r npm pack --silent
