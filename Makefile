# A thin layer over CMake. Each target first installs the Debian packages that it lacks.
BUILD ?= build
PREFIX ?= /usr/local
CMAKE_FLAGS ?=
PYTHON ?= /usr/bin/python3
PROFKIT = $(BUILD)/profkit
COMMAND_TESTS = tests/command
PYTEST = PROFKIT=$(abspath $(PROFKIT)) $(PYTHON) -B -m pytest -q -n auto

.PHONY: all demo test test-aarch64 test-aarch64-quick parity bench lint install package clean

all:
	@scripts/install-packages build
	@cmake -S . -B $(BUILD) -G Ninja --log-level=WARNING $(CMAKE_FLAGS)
	@cmake --build $(BUILD)

demo: all
	@scripts/install-packages demo
	@scripts/demo $(BUILD)

test: all
	@scripts/install-packages demo test
	@cmake --build $(BUILD) --target unit damage
	ctest --test-dir $(BUILD) -j "$$(nproc)" --output-on-failure
	$(PYTEST) $(COMMAND_TESTS)

# qemu-user cannot start under a memory cap, and hides from posix_spawn() why a program did not start.
# The commands in the docs find profkit by PATH, which only a native build can be on.
NATIVE_ONLY = test_memory_does_not_follow_the_recording or test_commands_that_cannot_start or test_docs

test-aarch64:
	@scripts/install-packages build aarch64
	@scripts/aarch64-sysroot $(BUILD)/aarch64/sysroot
	$(MAKE) test BUILD=$(BUILD)/aarch64 PROFKIT=$(BUILD)/aarch64/profkit-emulated \
	    PYTEST_ADDOPTS="-k 'not ($(NATIVE_ONLY))'" \
	    CMAKE_FLAGS="--toolchain cmake/aarch64.cmake -DPROFKIT_WERROR=ON $(CMAKE_FLAGS)"

# The unit tests, and the command tests that reach the vector code and the binary formats.
test-aarch64-quick:
	$(MAKE) test-aarch64 COMMAND_TESTS="$(addprefix tests/command/test_,merge_raw.py merge_instr.py memprof.py)"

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
