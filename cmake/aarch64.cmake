# cmake --toolchain cmake/aarch64.cmake: a cross build that runs under qemu-user.
# scripts/aarch64-sysroot fills the directory `sysroot` in the build directory.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(PROFKIT_SYSROOT ${CMAKE_BINARY_DIR}/sysroot CACHE PATH "The arm64 libraries")
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES PROFKIT_SYSROOT)
set(CMAKE_SYSROOT ${PROFKIT_SYSROOT})
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -L ${PROFKIT_SYSROOT})
