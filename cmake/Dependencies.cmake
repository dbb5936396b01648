# Sets PROFKIT_LIBRARIES (shared, for libprofkit) and PROFKIT_COMMAND_LIBRARIES (archives where
# there are any: each shared library adds to the command's start-up). Users come before what they use.
set(PROFKIT_DEPENDENCY_NAMES dw elf Zydis yaml iberty deflate zstd lzma bz2 z)

set(PROFKIT_LIBRARIES)
set(PROFKIT_COMMAND_LIBRARIES)
foreach(name IN LISTS PROFKIT_DEPENDENCY_NAMES)
  find_library(PROFKIT_LIB_${name} NAMES ${name})
  if(NOT PROFKIT_LIB_${name})
    message(FATAL_ERROR "lib${name} is missing; scripts/install-packages build installs it")
  endif()
  list(APPEND PROFKIT_LIBRARIES ${PROFKIT_LIB_${name}})
  find_library(PROFKIT_ARCHIVE_${name} NAMES lib${name}.a ${name})
  list(APPEND PROFKIT_COMMAND_LIBRARIES ${PROFKIT_ARCHIVE_${name}})
endforeach()
if(NOT PROFKIT_STATIC_DEPS)
  set(PROFKIT_COMMAND_LIBRARIES ${PROFKIT_LIBRARIES})
endif()

find_package(Threads REQUIRED)
foreach(libraries PROFKIT_LIBRARIES PROFKIT_COMMAND_LIBRARIES)
  list(APPEND ${libraries} Threads::Threads m ${CMAKE_DL_LIBS})
endforeach()
add_link_options(LINKER:--as-needed)
