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
for python in 3.11 3.14 3.15; do
  /usr/bin/python3 -m pip download --quiet --only-binary :all: --dest mcp.new/pypi --no-deps --platform win_amd64 \
    --python-version "$python" pywin32 colorama httpx2-jsfetch
done
mv mcp.new mcp
