#!/usr/bin/env bash
# Installs the oldest and the newest Python that tools are tested on, npm 10 and Node 22 into the working directory.
set -euo pipefail

for series in 3.9 3.14; do
  [ -x "python$series/bin/python$series" ] ||
    micromamba create --quiet --yes --prefix "$PWD/python$series" -c conda-forge "python=$series" "python_abi=*=*_cp${series/./}"
done
[ -x node22/bin/node ] || micromamba create --quiet --yes --prefix "$PWD/node22" -c conda-forge nodejs=22
[ -x npm10/node_modules/.bin/npm ] || npm install --silent --ignore-scripts --no-audit --no-fund --prefix npm10 npm@10.9.11
