#!/usr/bin/env bash
# Installs the CycloneDX project's validator, which carries the standard's JSON Schemas.
set -euo pipefail

[ ! -d cyclonedx ] || exit 0
rm -rf cyclonedx.new
# With rfc3987 it checks addresses by a regular expression, and otherwise by a slow grammar.
python3 -m pip install --quiet --target cyclonedx.new 'cyclonedx-python-lib[json-validation]>=11,<12' rfc3987
mv cyclonedx.new cyclonedx
