#!/usr/bin/env bash
# Downloads the npm wrappers that name each harness's per-platform packages, and one build for
# another CPU, into the working directory.
set -euo pipefail

for package in \
  @openai/codex@0.154.0 \
  opencode-ai@1.18.33 \
  opencode-linux-arm64@1.18.33; do
  file=$(tr -- '/@' '--' <<<"${package#@}").tgz
  [ -f "$file" ] || npm pack --silent "$package"
done
