#!/usr/bin/env bash
# Gets PowerShell, and packs a real CPython in the layout of the catalog's `python` pin.
set -euo pipefail

[ -x powershell/bin/pwsh ] || micromamba create --quiet --yes --prefix "$PWD/powershell" -c conda-forge powershell

[ ! -f cpython.tar.gz ] || exit 0
rm -rf cpython
# The series is Debian's, so that the wheels which python.sh downloads serve it too.
micromamba create --quiet --yes --prefix "$PWD/cpython/python" -c conda-forge python=3.11
cpython/python/bin/python3 -c 'import platform; print(platform.python_version())' >cpython.version
tar -C cpython -czf cpython.new --exclude '*.a' --exclude terminfo python/bin python/lib
mv cpython.new cpython.tar.gz
rm -rf cpython
