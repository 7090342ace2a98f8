#!/usr/bin/env bash
# Downloads the tarballs of the catalog's locks for Gemini CLI and Qwen Code into the working directory.
set -euo pipefail

locks=$(dirname "$0")/../../locks

awk -F '"' '
  /^name = / { name = $2; is_wanted = 1 }
  /^version = / { version = $2 }
  /^targets = / { is_wanted = /linux-x86_64-gnu/ }
  /^sha256 = / && is_wanted { print name "@" version }
' "$locks/gemini.toml" "$locks/qwen.toml" | sort -u | while read -r package; do
  [ -f "$(tr -- '/@' '--' <<<"${package#@}").tgz" ] || echo "$package"
done | xargs -r npm pack --silent
