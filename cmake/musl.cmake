# cmake -C cmake/musl.cmake: a static command that asks no more of Linux than POSIX does.
set(CMAKE_C_COMPILER musl-gcc CACHE STRING "")
set(CMAKE_EXE_LINKER_FLAGS -static CACHE STRING "")
set(PROFKIT_LINUX OFF CACHE BOOL "")
set(PROFKIT_DWARF OFF CACHE BOOL "")
set(PROFKIT_INSTALL OFF CACHE BOOL "")
