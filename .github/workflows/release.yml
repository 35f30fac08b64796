# A version tag publishes. A run by hand only builds.
name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]
  workflow_dispatch:

permissions: {}

env:
  RUST: "1.95.0"

defaults:
  run:
    shell: bash

jobs:
  build:
    # Each on its own processor, so that each can be run.
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, arch: x86_64, system: unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, arch: aarch64, system: unknown-linux-gnu }
          - { runner: macos-15-intel, arch: x86_64, system: apple-darwin }
          - { runner: macos-15, arch: aarch64, system: apple-darwin }
    runs-on: ${{ matrix.runner }}
    permissions:
      contents: read
    env:
      TARGET: ${{ matrix.arch }}-${{ matrix.system }}
      # The helper runs in containers, so every binary carries a Linux one.
      HELPER_TARGET: ${{ matrix.arch }}-unknown-linux-musl
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - if: runner.os == 'macOS'
        run: rustup toolchain install "$RUST" --profile minimal --target "$HELPER_TARGET"
      - uses: PyO3/maturin-action@e83996d129638aa358a18fbd1dfb82f0b0fb5d3b # v1.51.0
        with:
          rust-toolchain: ${{ env.RUST }}
          target: ${{ env.TARGET }}
          manylinux: "2_28"
          before-script-linux: rustup target add ${{ env.HELPER_TARGET }}
          args: --release --locked --out dist

      # Without one, the build only warns.
      - name: Check that the helper is a static Linux program
        run: file "target/$TARGET"/release/build/benchproof-sandbox-*/out/helper | grep 'ELF.*static'
      - name: Run the installed wheel
        run: |
          python3 -m venv venv
          venv/bin/pip install dist/*.whl
          venv/bin/benchproof --version | tee version
      - name: Check that the tag is the version
        if: github.event_name == 'push'
        run: test "$(cat version)" = "benchproof ${GITHUB_REF_NAME#v}"
      # In an archive, since a download would lose its executable bit.
      - name: Pack the wheel's binary
        run: |
          cp venv/bin/benchproof .
          COPYFILE_DISABLE=1 tar -czf "dist/benchproof-$TARGET.tar.gz" benchproof LICENSE-*
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: ${{ env.TARGET }}
          path: dist
          if-no-files-found: error

  github:
    if: github.event_name == 'push'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          merge-multiple: true
      - run: sha256sum -- *.tar.gz >SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes ./*.tar.gz SHA256SUMS
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}

  # Last, since PyPI never takes a file's name twice.
  pypi:
    if: github.event_name == 'push'
    needs: github
    runs-on: ubuntu-24.04
    environment: pypi
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          path: dist
          merge-multiple: true
      # They would be taken for source packages.
      - run: rm dist/*.tar.gz
      - uses: pypa/gh-action-pypi-publish@release/v1
