#!/usr/bin/env bash
# Downloads mise, prettier with a plugin, and a source archive with its build tool, into the working directory.
set -euo pipefail

for package in @jdxcode/mise-linux-x64@2026.9.15 prettier@3.6.2 prettier-plugin-ini@1.3.0; do
  [ -f "$(tr -- '/@' '--' <<<"${package#@}").tgz" ] || npm pack --silent "$package"
done
[ -d sdist ] || {
  /usr/bin/python3 -m pip download --quiet --no-deps --dest sdist.part setuptools==80.9.0 func-timeout==4.3.5
  mv sdist.part sdist
}
