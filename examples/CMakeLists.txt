# A project of its own. Give it an installed profkit (-DCMAKE_PREFIX_PATH=PREFIX), or a repository
# to build one from (-DPROFKIT_URL=URL).
cmake_minimum_required(VERSION 3.22)
project(profkit_examples C)

if(PROFKIT_URL)
  include(FetchContent)
  FetchContent_Declare(profkit GIT_REPOSITORY ${PROFKIT_URL} GIT_TAG main)
  FetchContent_MakeAvailable(profkit)
else()
  find_package(profkit 0.1 REQUIRED)
endif()

add_executable(annotate annotate.c)
target_link_libraries(annotate PRIVATE profkit::profkit)

add_executable(jit_writer jit_writer.c)
target_link_libraries(jit_writer PRIVATE profkit::static)
