name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      matrix:
        include:
          - { target: x86_64-unknown-linux-musl, runner: ubuntu-24.04 }
          - { target: aarch64-unknown-linux-musl, runner: ubuntu-24.04-arm }
          - { target: x86_64-apple-darwin, runner: macos-15-intel }
          - { target: aarch64-apple-darwin, runner: macos-15 }
          - { target: x86_64-pc-windows-msvc, runner: windows-2025, suffix: .exe }
    runs-on: ${{ matrix.runner }}
    env:
      RUSTUP_TOOLCHAIN: "1.95"
      TARGET: ${{ matrix.target }}
      EXECUTABLE: dist/hatpin-${{ matrix.target }}${{ matrix.suffix }}
    permissions:
      contents: read
      id-token: write
      attestations: write
    steps:
      # Scripts and locks are compiled in, so their line ends must not change.
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - name: Build
        run: |
          rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target "$TARGET"
          python -m pip install --requirement scripts/release-requirements.txt
          scripts/build-release dist "$TARGET"
      - name: Check that the executable and the wheel run, and have the tag's version
        run: |
          python -m pip install --no-index --find-links dist hatpin
          for hatpin in "$EXECUTABLE" hatpin; do
            test "$("$hatpin" --version)" = "hatpin ${GITHUB_REF_NAME#v}"
          done
      - uses: actions/attest-build-provenance@v3
        with:
          subject-path: dist/hatpin-*
      - uses: actions/upload-artifact@v5
        with:
          name: hatpin-${{ matrix.target }}
          path: dist/hatpin-*
          if-no-files-found: error

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      id-token: write
      attestations: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v6
        with:
          path: dist
          merge-multiple: true
      - name: Write the checksums, and try the bootstrap against them
        run: |
          scripts/build-release dist
          digests=$(cut -c -64 dist/SHA256SUMS | paste -s -d ,)
          sh dist/install-hatpin.sh "file://$PWD/dist/hatpin-{target}" "$digests" "$RUNNER_TEMP/bin"
      - uses: actions/attest-build-provenance@v3
        with:
          subject-path: |
            dist/install-hatpin.sh
            dist/SHA256SUMS
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes dist/*
