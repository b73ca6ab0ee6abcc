# Builds the files of a release, and publishes them for a tag such as v0.2.0.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - run: tools/release
      - name: Compile a file with the wheel
        run: |
          python3 -m venv "$RUNNER_TEMP/trial"
          "$RUNNER_TEMP/trial/bin/pip" install dist/*.whl
          cd "$RUNNER_TEMP" && echo 'int a;' > a.c
          trial/bin/cubake --verify sh -c 'cc -c a.c'
          [ "$GITHUB_REF_TYPE" != tag ] || [ "$(trial/bin/cubake --version)" = "cubake ${GITHUB_REF_NAME#v}" ]
      - name: Keep one source archive
        if: matrix.runner != 'ubuntu-24.04'
        run: rm dist/*.tar.gz
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: dist

  publish:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - uses: pypa/gh-action-pypi-publish@release/v1
