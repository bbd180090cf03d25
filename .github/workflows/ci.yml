name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  linux:
    runs-on: ubuntu-24.04
    # Debian's Chromium can load an unpacked extension from a flag, which the runner's Chrome cannot.
    container:
      image: rust:1.95-bookworm
      # The tests check that killed processes are gone, which takes a first process that reaps them.
      options: --init --shm-size 1g
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
      - run: cargo xtask test

  # The other transcripts need Linux's programs, so these run the Rust tests, the platform's tests and the demo.
  others:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, macos-15, windows-2025]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    env:
      RUSTUP_TOOLCHAIN: "1.95"
      TAPLINE_HEADLESS: "1"
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install 1.95 --profile minimal --component clippy
      - run: cargo clippy --workspace --all-targets --locked -- -D warnings
      - run: cargo test --workspace --locked
      - run: cargo xtask platform
      - run: cargo xtask demo
