#!/usr/bin/env bash
# Downloads the MCP server that the manual pins, with its dependencies, into the working directory.
set -euo pipefail

[ ! -d manual ] || exit 0
rm -rf manual.new
mkdir -p manual.new/mcp
npm install --silent --package-lock-only --no-audit --no-fund --prefix manual.new \
  @modelcontextprotocol/server-filesystem@2026.8.31
node -e '
  for (const [path, { version }] of Object.entries(require("./manual.new/package-lock.json").packages))
    if (path) console.log(`${path.split("node_modules/").pop()}@${version}`)
' | sort -u | (cd manual.new/mcp && xargs npm pack --silent >/dev/null)
mv manual.new manual
