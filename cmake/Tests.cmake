# Each tests/unit/test_*.c is a cmocka program, and each fuzz/*.c a libFuzzer target.
enable_testing()

# Compiles a source once, as the library `target`. It asks for wrappers by defining them.
function(profkit_test_object target source)
  add_library(${target} OBJECT EXCLUDE_FROM_ALL ${source})
  target_link_libraries(${target} PRIVATE profkit_objects)
  target_include_directories(${target} PRIVATE cli)
  file(STRINGS ${source} wrappers REGEX "__wrap_[a-z_0-9]+")
  string(REGEX MATCHALL "__wrap_[a-z_0-9]+" wrappers "${wrappers}")
  list(TRANSFORM wrappers REPLACE "__wrap_" "LINKER:--wrap=")
  target_link_options(${target} INTERFACE ${wrappers})
endfunction()

# Links GROUP/NAME from the libraries and flags that follow.
function(profkit_test_program target name group)
  add_executable(${target} EXCLUDE_FROM_ALL)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${group})
  target_link_libraries(${target} PRIVATE ${ARGN} profkit_objects ${PROFKIT_LIBRARIES})
  add_dependencies(${group} ${target})
endfunction()

add_custom_target(unit)
file(GLOB unit_sources CONFIGURE_DEPENDS tests/unit/test_*.c)
foreach(source IN LISTS unit_sources)
  get_filename_component(name ${source} NAME_WE)
  profkit_test_object(${name}_object ${source})
  profkit_test_program(${name} ${name} unit ${name}_object cmocka)
  add_test(NAME ${name} COMMAND ${name})
endforeach()

# A fuzz target is linked twice: with libFuzzer, and with the driver that cuts and flips its seeds.
add_custom_target(fuzzers)
add_custom_target(damage)
profkit_test_object(cut_and_flip tests/unit/cut_and_flip.c)
file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz/*.c)
foreach(source IN LISTS fuzz_sources)
  get_filename_component(name ${source} NAME_WE)
  profkit_test_object(fuzz_${name}_object ${source})
  profkit_test_program(fuzz_${name} ${name} fuzzers fuzz_${name}_object -fsanitize=fuzzer)
  profkit_test_program(damage_${name} ${name} damage fuzz_${name}_object cut_and_flip)
endforeach()

# `emulate PROGRAM...` runs a cross-built program, and profkit-emulated stands in for the command,
# also behind a link of another name.
if(CMAKE_CROSSCOMPILING_EMULATOR)
  function(profkit_script name line)
    file(GENERATE OUTPUT ${name} CONTENT "#!/bin/sh\n${line} \"$@\"\n"
         FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE WORLD_READ WORLD_EXECUTE)
  endfunction()
  list(JOIN CMAKE_CROSSCOMPILING_EMULATOR "' '" emulator)
  profkit_script(emulate "exec '${emulator}'")
  profkit_script(profkit-emulated
                 "exec '${emulator}' -0 \"\${0%-emulated}\" '$<TARGET_FILE:profkit_command>'")
endif()

# `profkit` runs profkit.exe under Wine, also behind a link of another name.
if(WIN32 AND CMAKE_CROSSCOMPILING)
  configure_file(cmake/profkit-under-wine.sh.in profkit @ONLY)
endif()
