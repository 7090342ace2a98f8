#!/usr/bin/env bash
# Installs Trivy and Syft, which list the packages in a directory or an image, into the working directory.
set -euo pipefail

[ -x scanners/bin/trivy ] || micromamba create --quiet --yes --prefix "$PWD/scanners" -c conda-forge syft=1.44 trivy=0.70
