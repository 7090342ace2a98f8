#!/usr/bin/env bash
# Downloads two versions each of tools that are no harnesses, for x86_64 Linux, into the working directory.
set -euo pipefail

[ ! -d everyday ] || exit 0
rm -rf everyday.new
mkdir -p everyday.new/{npm,pypi}

(cd everyday.new/npm && npm pack --silent \
  {esbuild,@esbuild/linux-x64}@{0.25.0,0.28.2} \
  {oxlint,@oxlint/binding-linux-x64-gnu}@{1.98.0,1.99.0} \
  pnpm@{10.18.0,12.30.1} @pnpm/exe.linux-x64@12.30.1 \
  n@{9.2.3,10.2.0} >/dev/null)

# uv resolves for Windows too, where httpie needs colorama.
for requirement in colorama==0.4.6 ruff=={0.17.0,0.17.8} httpie=={3.2.3,3.2.4}; do
  /usr/bin/python3 -m pip download --quiet --only-binary :all: --dest everyday.new/pypi "$requirement"
done
mv everyday.new everyday
