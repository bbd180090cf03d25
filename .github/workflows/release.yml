name: Release

# A tag makes a draft release, which a maintainer publishes. Run by hand, it only builds.
on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      matrix:
        # One for each platform of xtask/src/dist/npm.rs. A binary needs its builder's glibc, so Linux builds in an older image.
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.runner }}
    container: ${{ startsWith(matrix.runner, 'ubuntu') && 'rust:1.95-bookworm' || '' }}
    timeout-minutes: 60
    env:
      RUSTUP_TOOLCHAIN: "1.95"
      TAPLINE_HEADLESS: "1"
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install 1.95 --profile minimal
      - run: cargo xtask dist
        if: runner.os != 'Windows'
      - run: cargo xtask dist
        if: runner.os == 'Windows'
        # Git's bash puts its own `link` before the linker.
        shell: pwsh
      - name: Check that the tag is the version
        if: github.ref_type == 'tag'
        run: test "$(target/published/tapline --version)" = "tapline ${GITHUB_REF_NAME#v}"
      - name: Run the demo
        # The image has no browser.
        if: runner.os != 'Linux'
        run: target/published/tapline demo
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: target/dist/
          if-no-files-found: error

  draft:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          path: built
      - name: Gather the files
        # Every platform made the same launcher, and one copy is kept.
        run: |
          mkdir dist
          find built -type f -exec cp {} dist \;
          cd dist
          sha256sum -- *gz > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes dist/*
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
