#!/usr/bin/env bash
# Installs Verdaccio, an npm registry, and downloads a small tool for it to hold, into the working directory.
set -euo pipefail

[ -f semver-7.7.2.tgz ] || npm pack --silent semver@7.7.2

[ ! -d verdaccio ] || exit 0
rm -rf verdaccio.new
# The last version that runs on Node 20.
npm install --silent --ignore-scripts --no-audit --no-fund --prefix verdaccio.new verdaccio@6.8.0
mv verdaccio.new verdaccio
