#!/usr/bin/env bash
# Installs the CycloneDX project's validator, which carries the standard's JSON Schemas.
set -euo pipefail

[ ! -d cyclonedx ] || exit 0
rm -rf cyclonedx.new
python3 -m pip install --quiet --target cyclonedx.new 'cyclonedx-python-lib[json-validation]>=11,<12'
mv cyclonedx.new cyclonedx
