# Only the front end: the steps are in ci/pipeline.yaml, and the variables in docs/ci.md.
name: CI

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 3 * * 0"
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

env:
  ROCFORGE_DEBIAN_MIRROR: ${{ vars.ROCFORGE_DEBIAN_MIRROR }}
  ROCFORGE_DEBIAN_SECURITY_MIRROR: ${{ vars.ROCFORGE_DEBIAN_SECURITY_MIRROR }}
  ROCFORGE_DEBIAN_SNAPSHOT: ${{ vars.ROCFORGE_DEBIAN_SNAPSHOT }}
  ROCFORGE_BASE_IMAGE: ${{ vars.ROCFORGE_BASE_IMAGE }}
  ROCFORGE_CACHE: ${{ vars.ROCFORGE_CACHE || '~/rocforge-cache' }}
  ROCFORGE_CACHE_TRUSTED_KEYS: ${{ vars.ROCFORGE_CACHE_TRUSTED_KEYS }}

jobs:
  pipeline:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Keep the cache between runs, where no shared one is named
        if: ${{ !vars.ROCFORGE_CACHE }}
        uses: actions/cache@v4
        with:
          path: ~/rocforge-cache
          key: rocforge-${{ hashFiles('recipes/**', 'patches/**', 'src/rocforge/bases/**', 'src/rocforge/inputs/**', 'src/rocforge/toolchain/**') }}-${{ hashFiles('dialect/**') }}
          restore-keys: rocforge-${{ hashFiles('recipes/**', 'patches/**', 'src/rocforge/bases/**', 'src/rocforge/inputs/**', 'src/rocforge/toolchain/**') }}-
      - name: Run the pipeline
        env:
          ROCFORGE_CACHE_TOKEN: ${{ secrets.ROCFORGE_CACHE_TOKEN }}
          # A pull request must not write what others will run.
          ROCFORGE_CACHE_SIGNING_KEY: ${{ github.event_name != 'pull_request' && secrets.ROCFORGE_CACHE_SIGNING_KEY || '' }}
          SKIP: ${{ github.event_name == 'pull_request' && (vars.ROCFORGE_CACHE || vars.ROCFORGE_CACHE_TRUSTED_KEYS) && 'push' || '' }}
          # GitHub's runners have Docker. Your own need not.
          REQUIRE: ${{ runner.environment == 'github-hosted' && 'container-smoke' || '' }}
        run: ./run ci ${REQUIRE:+--require "$REQUIRE"} ${SKIP:+--skip "$SKIP"}
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: results
          path: dist/ci
          compression-level: 0

  all-tests:
    if: ${{ github.event_name == 'schedule' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 360
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Install what some of the tests need
        run: |
          sudo apt-get update
          sudo apt-get install --yes debian-archive-keyring gdb
      - name: Run every test, the long ones included
        env:
          ROCFORGE_CACHE: ""
        run: ./run ci --only all-tests
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: all-results
          path: dist/ci

  gfx1250:
    # Never for a pull request, whose code would run on your own machine.
    if: ${{ vars.ROCFORGE_GPU_RUNNER == 'true' && github.event_name != 'pull_request' }}
    needs: pipeline
    runs-on: [self-hosted, linux, gfx1250]
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Run the smoke kernels with --device hip
        env:
          ROCFORGE_CACHE_TOKEN: ${{ secrets.ROCFORGE_CACHE_TOKEN }}
        run: ./run ci --only gpu-smoke
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: gfx1250-results
          path: dist/ci
