# cmake -C cmake/asan.cmake: ASan and UBSan, with the coverage that libFuzzer needs.
set(CMAKE_C_COMPILER clang-22 CACHE STRING "")
set(CMAKE_BUILD_TYPE Sanitize CACHE STRING "")
set(CMAKE_C_FLAGS_SANITIZE -O1 CACHE STRING "")
set(PROFKIT_WERROR ON CACHE BOOL "")
set(PROFKIT_SANITIZE address,undefined,fuzzer-no-link CACHE STRING "")
