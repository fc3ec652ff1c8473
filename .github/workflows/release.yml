# Builds every wheel on Linux, tests each on its own system, and attaches them to the tag's release.
name: release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
jobs:
  build:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - run: make wheels ARGS="--url $GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$GITHUB_REF_NAME"
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: dist/
  test:
    needs: build
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.14"]
        system:
          - { runner: ubuntu-latest, tag: manylinux_2_17_x86_64 }
          - { runner: ubuntu-24.04-arm, tag: manylinux_2_17_aarch64 }
          - { runner: windows-latest, tag: win_amd64 }
          - { runner: macos-latest, tag: macosx_11_0_arm64 }
          - { runner: macos-15-intel, tag: macosx_10_15_x86_64 }
    runs-on: ${{ matrix.system.runner }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - uses: actions/download-artifact@v4
        with:
          name: dist
          path: dist/
      - run: pip install "$(echo dist/*${{ matrix.system.tag }}.whl)[heic,preview,video]" hypothesis kmeans1d pypng pytest scikit-learn
      - run: python run_solver.py --time-limit 30
      - name: Test the wheel, without the source
        run: |
          rm -r vividq heuristics io_utils objective setup.py
          python -m pytest
  release:
    needs: test
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: dist
          path: dist/
      - run: gh release create "$GITHUB_REF_NAME" dist/* --repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
