#!/usr/bin/env bash
# Downloads two real MCP servers and their dependencies into the working directory.
set -euo pipefail

[ ! -d mcp ] || exit 0
rm -rf mcp.new
mkdir -p mcp.new/{npm,pypi}

(
  cd mcp.new
  npm install --silent --package-lock-only --no-audit --no-fund --prefix . @modelcontextprotocol/server-filesystem@2026.8.31
  npm ls --all --package-lock-only --parseable --long | awk -F : 'NR > 1 { print $2 }' | sort -u |
    (cd npm && xargs npm pack --silent >/dev/null)
)
/usr/bin/python3 -m pip download --quiet --only-binary :all: --dest mcp.new/pypi mcp-server-git==2026.10.19
# uv resolves for every system at once, so it needs these too.
/usr/bin/python3 -m pip download --quiet --only-binary :all: --dest mcp.new/pypi --no-deps --platform win_amd64 \
  --python-version 3.15 pywin32 colorama httpx2-jsfetch
mv mcp.new mcp
