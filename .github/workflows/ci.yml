name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    # The tests use Debian's programs, and as root make namespaces and build images.
    container:
      image: rust:1.95-bookworm
      options: --privileged
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 20
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - name: Prepare the container
        run: |
          git config --global --add safe.directory "$PWD"
          rustup component add clippy rustfmt
          apt-get update
          apt-get install --yes python3-pip python3-venv
      - run: .ci/run

  advisories:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: EmbarkStudios/cargo-deny-action@v2
        with:
          command: check advisories

  native:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, macos-15, windows-2025]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    env:
      RUSTUP_TOOLCHAIN: "1.95"
      AWS_LC_SYS_PREBUILT_NASM: "1"
    steps:
      # Scripts and locks are compiled in, so their line ends must not change.
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: cargo build --locked
      - if: runner.os == 'macOS'
        run: cargo test --locked
      # tests/cli needs Unix.
      - if: runner.os == 'Windows'
        run: |
          cargo test --locked --lib
          scripts/test-windows target/debug/hatpin.exe
      - name: Offer this build to the Action, as a release would
        id: release
        run: |
          cd target/debug
          if [ "$RUNNER_OS" = Windows ]; then file=/$(pwd -W)/hatpin.exe; else file=$PWD/hatpin; fi
          echo "url=file://$file" >>"$GITHUB_OUTPUT"
          echo "sha256=$(openssl sha256 -r <"${file##*/}" | cut -c -64)" >>"$GITHUB_OUTPUT"
      - uses: ./
        with:
          hatpin-url: ${{ steps.release.outputs.url }}
          hatpin-sha256: ${{ steps.release.outputs.sha256 }}
          tools: codex
      - run: hatpin verify codex --probe && codex --version
