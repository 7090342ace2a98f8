#!/usr/bin/env bash
# Downloads uv, and the wheels of a shipped lock (Hermes's by default), into the working directory.
# The wheels are for the system's Python, which is the one that the tests find.
set -euo pipefail

tool=${1:-hermes}
lock=$(dirname "$0")/../../locks/$tool.toml

[ -x uv/bin/uv ] || /usr/bin/python3 -m pip install --quiet --only-binary :all: --target uv uv==0.13.15

awk -F '"' '
  /^name = / { printf "\n%s", $2 }
  /^version = / && in_packages { printf "==%s", $2 }
  /^marker = / { printf " ; %s", $2 }
  /\.whl" = / { printf " --hash=sha256:%s", $4 }
  /^\[\[pypi\]\]/ { in_packages = 1 }
' "$lock" >"$tool.txt"
/usr/bin/python3 -m pip download --quiet --no-deps --only-binary :all: --dest "wheels/$tool" --requirement "$tool.txt"
