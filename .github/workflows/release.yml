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
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
      CC_x86_64_unknown_linux_musl: musl-gcc
      CC_aarch64_unknown_linux_musl: musl-gcc
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Install musl's C compiler
        if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install --yes musl-tools
      - name: Build
        run: |
          rustup toolchain install 1.95 --profile minimal --target "$TARGET"
          cargo +1.95 build --release --locked --target "$TARGET"
          cp "target/$TARGET/release/hatpin" "hatpin-$TARGET"
      - name: Check that it runs, and has the tag's version
        run: test "$("./hatpin-$TARGET" --version)" = "hatpin ${GITHUB_REF_NAME#v}"
      - name: Check that it is static
        if: runner.os == 'Linux'
        run: |
          readelf --program-headers --dynamic "hatpin-$TARGET" >headers
          if grep -E 'INTERP|NEEDED' headers; then exit 1; fi
      - name: Check that it loads only the system's libraries
        if: runner.os == 'macOS'
        run: |
          otool -L "hatpin-$TARGET" | tail -n +2 >libraries
          if grep -Ev '^[[:space:]]+(/usr/lib|/System/Library)/' libraries; then exit 1; fi
      - uses: actions/upload-artifact@v5
        with:
          name: hatpin-${{ matrix.target }}
          path: hatpin-${{ matrix.target }}
          if-no-files-found: error

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v6
        with:
          path: dist
          merge-multiple: true
      - name: Write the checksums, and try the bootstrap against them
        working-directory: dist
        run: |
          cp ../scripts/install-hatpin.sh .
          sha256sum hatpin-* install-hatpin.sh >SHA256SUMS
          digests=$(awk '$2 ~ /^hatpin-/ { print $1 }' SHA256SUMS | paste -s -d ,)
          sh install-hatpin.sh "file://$PWD/hatpin-{target}" "$digests" "$RUNNER_TEMP/bin"
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes dist/*
