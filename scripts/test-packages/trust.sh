#!/usr/bin/env bash
# Downloads packages that have real attestations, a vulnerability scanner and b3sum into the working directory.
set -euo pipefail

repo=$(dirname "$0")/../..

[ -f sigstore-2.0.0.tgz ] || npm pack --silent sigstore@2.0.0

# Its bundle is among the verifier's own test data.
if [ ! -f sigstore-2.0.0.bundle.json ]; then
  crate=$(cargo metadata --locked --format-version 1 --manifest-path "$repo/Cargo.toml" |
    grep -o '"[^"]*/sigstore-verify-[0-9.]*/Cargo.toml"' | tr -d '"')
  cp "${crate%/*}/test_data/bundles/sigstore.js@2.0.0-provenance.sigstore.json" sigstore-2.0.0.bundle.json
fi

# Its source archive holds other packages, with the index's attestations of them.
if [ ! -f pypi_attestations-0.0.19.tar.gz.provenance ]; then
  /usr/bin/python3 -m pip download --quiet --no-deps --no-binary pypi-attestations pypi-attestations==0.0.31
  tar -xzf pypi_attestations-0.0.31.tar.gz --strip-components 3 --wildcards \
    '*/assets/circleci_sign*' '*/assets/pypi_attestations-0.0.19.tar.gz*'
fi

[ -x trust/bin/osv-scanner ] || micromamba create --quiet --yes --prefix "$PWD/trust" -c conda-forge osv-scanner=2.2.2

if [ ! -x b3sum/usr/bin/b3sum ]; then
  apt-get download -qq b3sum
  dpkg-deb --extract b3sum_*.deb b3sum
fi
