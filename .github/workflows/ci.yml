# Builds and tests on Linux, macOS and Windows. .ci/run is the longer check, for one Linux machine.
name: CI
on: [push, pull_request]
permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-latest
    container: debian:12
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends make git ca-certificates curl bzip2
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: make test CMAKE_FLAGS=-DPROFKIT_WERROR=ON
      - run: make test-ports-quick CMAKE_FLAGS=-DPROFKIT_WERROR=ON
      - run: tar -czf libraries.tar.gz -C build libraries
      - uses: actions/upload-artifact@v4
        with:
          name: libraries
          path: libraries.tar.gz
      - uses: actions/upload-artifact@v4
        with:
          name: programs
          path: |
            build/windows/profkit-*.zip
            build/musl/profkit

  other:
    needs: linux
    strategy:
      fail-fast: false
      matrix:
        include:
          - {port: macos, runner: macos-latest, compiler: clang, program: profkit}
          - {port: windows, runner: windows-latest, compiler: gcc, program: profkit.exe}
    runs-on: ${{ matrix.runner }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - uses: actions/download-artifact@v4
        with:
          name: libraries
      # The libraries' own tests hold symbolic links, which Windows may refuse.
      - run: tar -xzf libraries.tar.gz --exclude=tests
      - run: python -m pip install pytest ninja
      - run: >-
          cmake -S . -B build -G Ninja -DCMAKE_C_COMPILER=${{ matrix.compiler }}
          -DPROFKIT_LIBRARY_SOURCES=libraries -DPROFKIT_FLAME_GRAPH=OFF
      - run: cmake --build build
      - run: python -m pytest tests/command/test_files.py
        env:
          PROFKIT: ${{ github.workspace }}/build/${{ matrix.program }}
          PROFKIT_PORT: ${{ matrix.port }}
