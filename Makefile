# A thin layer over CMake. Each target first installs the Debian packages that it lacks.
BUILD ?= build
PREFIX ?= /usr/local
CMAKE_FLAGS ?=
PYTHON ?= /usr/bin/python3
PYTEST = PROFKIT=$(abspath $(BUILD))/profkit $(PYTHON) -B -m pytest -q -n auto

.PHONY: all demo test parity bench lint install package clean

all:
	@scripts/install-packages build
	@cmake -S . -B $(BUILD) -G Ninja --log-level=WARNING $(CMAKE_FLAGS)
	@cmake --build $(BUILD)

demo: all
	@scripts/install-packages demo
	@scripts/demo $(BUILD)

test: all
	@scripts/install-packages demo test
	@cmake --build $(BUILD) --target unit
	ctest --test-dir $(BUILD) -j "$$(nproc)" --output-on-failure
	$(PYTEST) tests/command

parity: all
	@scripts/install-packages demo test reference
	$(PYTEST) tests/parity

bench: all
	@scripts/install-packages demo test reference
	$(PYTHON) -B -m bench --profkit $(BUILD)/profkit $(JOBS)

lint: all
	@scripts/install-packages test lint
	BUILD=$(BUILD) scripts/lint

install: all
	cmake --install $(BUILD) --prefix $(PREFIX)

package: all
	@scripts/install-packages package
	cmake --build $(BUILD) --target package

clean:
	rm -rf $(BUILD)
