# A thin layer over CMake. Each target first installs the Debian packages that it lacks.
BUILD ?= build
PREFIX ?= /usr/local
CMAKE_FLAGS ?=
PYTHON ?= /usr/bin/python3
PROFKIT = $(BUILD)/profkit
COMMAND_TESTS = tests/command
JUDGES = build/judges
PYTEST = PROFKIT=$(abspath $(PROFKIT)) $(PYTHON) -B -m pytest -q -n auto

.PHONY: all demo test test-aarch64 test-aarch64-quick parity bench accuracy lint install package clean
.PHONY: windows musl macos test-windows test-musl test-ports-quick

all:
	@scripts/install-packages build
	@cmake -S . -B $(BUILD) -G Ninja --log-level=WARNING $(CMAKE_FLAGS)
	@cmake --build $(BUILD)

demo: all
	@scripts/install-packages demo
	@scripts/demo $(BUILD)

test: all
	@scripts/install-packages demo test
	@$(MAKE) -s $(JUDGES)/coverage-04.dtd || echo "Skipping the tests with lcov 2 and Cobertura's DTD" >&2
	@cmake --build $(BUILD) --target unit damage
	ctest --test-dir $(BUILD) -j "$$(nproc)" --output-on-failure
	$(PYTEST) $(COMMAND_TESTS)

# lcov 2 and Cobertura's DTD come from Debian 13, since Debian 12 and conda-forge have only lcov 1.
# apt keeps its state beside them, so this needs no root.
JUDGES_APT = cd $(JUDGES)/apt && apt-get -qq -o Dir::State::lists="$$PWD/lists" -o Dir::Cache="$$PWD" \
    -o Dir::Etc::sourcelist="$$PWD/sources.list" -o Dir::Etc::sourceparts=- \
    -o APT::Sandbox::User="$$(id -un)" -o Debug::NoLocking=true -o Acquire::Languages=none

$(JUDGES)/coverage-04.dtd:
	test -z "$(PROFKIT_NO_INSTALL)" && grep -qsx ID=debian /etc/os-release
	rm -rf $(JUDGES) && mkdir -p $(JUDGES)/apt/lists/partial
	. /etc/os-release && \
	mirror=$$(apt-get indextargets --no-release-info --format '$$(REPO_URI)' "Release: $$VERSION_CODENAME" | sed -n 1p) && \
	printf '%s [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] %s trixie main\n' \
	    deb "$$mirror" deb-src "$$mirror" >$(JUDGES)/apt/sources.list
	$(JUDGES_APT) update
	$(JUDGES_APT) download lcov/trixie
	$(JUDGES_APT) source --tar-only cobertura/trixie >/dev/null
	dpkg-deb -x $(JUDGES)/apt/lcov_*.deb $(JUDGES)
	tar -xOf $(JUDGES)/apt/cobertura_*.orig.tar.* --wildcards '*/dtds/coverage-04.dtd' >$@.part
	rm -r $(JUDGES)/apt && mv $@.part $@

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

# The builds for other systems. Each compiles its libraries from Debian's sources.
define build_port
	@scripts/install-packages ports $@
	@scripts/library-sources $(BUILD)/libraries
	@cmake -S . -B $(BUILD)/$@ -G Ninja --log-level=WARNING $(1) \
	    -DPROFKIT_LIBRARY_SOURCES=$(abspath $(BUILD))/libraries $(CMAKE_FLAGS)
	cmake --build $(BUILD)/$@ --target $(2)
endef

windows:
	$(call build_port,--toolchain cmake/windows.cmake,package)

musl:
	$(call build_port,-C cmake/musl.cmake,profkit_command)

# This shows only that the code compiles and links, so it is not optimized.
macos:
	@scripts/conda-package $(BUILD)/macos/zig linux-64 zig_impl_linux-64=0.15
	$(call build_port,--toolchain cmake/macos.cmake -DCMAKE_BUILD_TYPE=None,profkit_command profkit_shared)

# tests/ports compares with the native build. tests/ports/inapplicable.txt lists what is left out.
PORT_PYTEST = PROFKIT_REFERENCE=$(abspath $(PROFKIT)) PROFKIT=$(abspath $(BUILD))/$(1)/profkit \
    PROFKIT_PORT=$(1) $(PYTHON) -B -m pytest -q -n auto tests/ports $(COMMAND_TESTS)

test-windows: all windows
	@scripts/install-packages demo test wine
	@scripts/conda-package $(BUILD)/windows/compiler-rt win-64 compiler-rt22_win-64
	scripts/with-wine $(BUILD)/windows/wine env $(call PORT_PYTEST,windows)

test-musl: all musl
	@scripts/install-packages demo test
	$(call PORT_PYTEST,musl)

# The command tests that reach most of src/os.
test-ports-quick: macos
	$(MAKE) test-windows test-musl COMMAND_TESTS="$(addprefix tests/command/test_,\
	    files.py output.py saved_files.py command_line.py merge_raw.py)"

parity: all
	@scripts/install-packages demo test reference
	$(PYTEST) tests/parity

bench: all
	@scripts/install-packages demo test reference
	$(PYTHON) -B -m bench --profkit $(BUILD)/profkit $(JOBS)

accuracy: all
	@scripts/install-packages demo test accuracy
	$(PYTHON) -B -m bench.accuracy --profkit $(BUILD)/profkit $(OPTIONS)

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
