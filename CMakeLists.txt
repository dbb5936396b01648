cmake_minimum_required(VERSION 3.22)
file(STRINGS include/profkit/core.h version_line REGEX "define PK_VERSION ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(profkit VERSION ${version} LANGUAGES C
        DESCRIPTION "Merge, inspect and generate coverage and PGO profiles")

option(PROFKIT_WERROR "Treat warnings as errors" OFF)
option(PROFKIT_TESTS "Offer the targets unit and fuzzers" ${PROJECT_IS_TOP_LEVEL})
option(PROFKIT_STATIC_DEPS "Link the command against archives, so that it starts faster" ON)
include(CMakeDependentOption)
cmake_dependent_option(PROFKIT_LINUX "Use more than POSIX: collect, record, huge pages" ON
                       "CMAKE_SYSTEM_NAME STREQUAL Linux" OFF)
cmake_dependent_option(PROFKIT_DWARF "Build the jobs that read DWARF (needs elfutils and Zydis)" ON
                       "CMAKE_SYSTEM_NAME STREQUAL Linux" OFF)
set(PROFKIT_LIBRARY_SOURCES "" CACHE PATH "Compile the libraries that scripts/library-sources unpacked")
set(PROFKIT_SANITIZE "" CACHE STRING "A value for -fsanitize=")

if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
    set(CMAKE_C_FLAGS_RELEASE "-O2" CACHE STRING "" FORCE)
  endif()
endif()

set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_definitions(_GNU_SOURCE $<$<BOOL:${PROFKIT_LINUX}>:PROFKIT_LINUX>)
# Callbacks share signatures, so unused parameters are normal. Fused arithmetic would change
# printed digits from one machine to another.
add_compile_options(-Wall -Wextra -Wconversion -Wshadow -Wformat=2 -Wstrict-prototypes
                    -Wmissing-prototypes -Wvla -Wundef -Wno-unused-parameter -ffp-contract=off
                    $<$<C_COMPILER_ID:Clang>:-Wno-enum-float-conversion>
                    $<$<BOOL:${PROFKIT_WERROR}>:-Werror>)
# GCC packs neighbouring fields into vectors just after storing them, which stalls the parsers.
add_compile_options($<$<C_COMPILER_ID:GNU>:-fno-tree-slp-vectorize>)
if(WIN32)
  # GCC takes the stack to be aligned for AVX, which on Windows it is not. The main thread is a
  # worker too, so it needs a worker's stack.
  set(PROFKIT_TARGET_OPTIONS $<$<C_COMPILER_ID:GNU>:-Wa,-muse-unaligned-vector-move>)
  add_compile_options(${PROFKIT_TARGET_OPTIONS} -mno-ms-bitfields
                      -Wno-float-conversion) # mingw's isfinite() trips it
  add_link_options(-static LINKER:--stack,8388608 $<$<CONFIG:Release>:-s>)
endif()
if(PROFKIT_SANITIZE)
  add_compile_options(-fsanitize=${PROFKIT_SANITIZE} -fno-sanitize-recover=all -g1)
  add_link_options(-fsanitize=${PROFKIT_SANITIZE})
endif()

include(cmake/Dependencies.cmake)

# Compiled once, for the command, the tests and both installed libraries.
file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.c)
file(GLOB_RECURSE command_sources CONFIGURE_DEPENDS cli/*.c)
if(WIN32)
  list(FILTER library_sources EXCLUDE REGEX "/src/os/posix/")
else()
  list(FILTER library_sources EXCLUDE REGEX "/src/os/windows/")
endif()
if(NOT PROFKIT_LINUX)
  list(FILTER library_sources EXCLUDE REGEX "/src/ops/collect/")
  list(FILTER command_sources EXCLUDE REGEX "/cli/profkit/collect")
endif()
if(PROFKIT_LINUX AND PROFKIT_DWARF)
  set_source_files_properties(cli/profkit/linux_only.c PROPERTIES COMPILE_DEFINITIONS PROFKIT_RECORD)
else()
  list(FILTER library_sources EXCLUDE REGEX "/src/ops/record/")
  list(FILTER command_sources EXCLUDE REGEX "/cli/profkit/record")
endif()
if(PROFKIT_DWARF)
  list(FILTER library_sources EXCLUDE REGEX "/src/dwarf/absent.c")
else()
  list(FILTER library_sources EXCLUDE REGEX "/src/(dwarf/|object/instruction.c)")
  list(APPEND library_sources src/dwarf/absent.c)
endif()
add_library(profkit_objects OBJECT ${library_sources})
target_include_directories(profkit_objects PUBLIC include src)
target_link_libraries(profkit_objects PRIVATE ${PROFKIT_LIBRARIES})
include(cmake/ReportAssets.cmake)

add_executable(profkit_command ${command_sources} $<TARGET_OBJECTS:profkit_objects>)
set_target_properties(profkit_command PROPERTIES OUTPUT_NAME profkit)
target_include_directories(profkit_command PRIVATE include cli src)
target_link_libraries(profkit_command PRIVATE ${PROFKIT_COMMAND_LIBRARIES})

include(cmake/Install.cmake)
include(cmake/Package.cmake)
if(PROFKIT_TESTS)
  include(cmake/Tests.cmake)
endif()
