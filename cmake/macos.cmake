# cmake --toolchain cmake/macos.cmake: a cross build for arm64. The directory `zig` in the build
# directory holds conda-forge's zig, of which we use only its copy of Apple's headers and stubs.
set(CMAKE_SYSTEM_NAME Darwin)
set(CMAKE_SYSTEM_PROCESSOR arm64)
set(CMAKE_SYSTEM_VERSION 22)
set(CMAKE_C_COMPILER clang-22)
set(CMAKE_C_COMPILER_TARGET arm64-apple-macos13)
find_program(CMAKE_AR llvm-ar-22)
find_program(CMAKE_RANLIB llvm-ranlib-22)
find_program(CMAKE_INSTALL_NAME_TOOL llvm-install-name-tool-22)
set(PROFKIT_SDK ${CMAKE_BINARY_DIR}/zig/lib/zig/libc CACHE PATH "Apple's headers and stubs")
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES PROFKIT_SDK)
set(CMAKE_C_FLAGS_INIT "-nostdlibinc -idirafter ${PROFKIT_SDK}/include/any-macos-any")
foreach(kind EXE SHARED)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT
      "-fuse-ld=lld -L${PROFKIT_SDK}/darwin -Wno-unused-command-line-argument")
endforeach()
