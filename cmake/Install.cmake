# The libraries that other programs link, and everything that `cmake --install` puts in a prefix.
# Every installed file refers to the others by a relative path, so a prefix can be moved.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
option(PROFKIT_INSTALL "Offer install and package rules" ${PROJECT_IS_TOP_LEVEL})
set(packaging ${PROJECT_SOURCE_DIR}/packaging)
set(generated ${PROJECT_BINARY_DIR}/generated)

# Before 1.0, a minor release may change the ABI. Source that asks for an earlier one still builds.
set(abi_version ${PROJECT_VERSION_MAJOR})
if(PROJECT_VERSION_MAJOR EQUAL 0)
  set(abi_version ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
endif()

add_library(profkit_shared SHARED $<TARGET_OBJECTS:profkit_objects>)
target_link_libraries(profkit_shared PRIVATE ${PROFKIT_LIBRARIES})
if(NOT APPLE) # where visibility alone decides
  target_link_options(profkit_shared PRIVATE LINKER:--version-script=${packaging}/libprofkit.map)
endif()
set_target_properties(profkit_shared PROPERTIES EXPORT_NAME profkit VERSION ${PROJECT_VERSION}
                      SOVERSION ${abi_version} LINK_DEPENDS ${packaging}/libprofkit.map)

set(libraries profkit_shared)
add_library(profkit::profkit ALIAS profkit_shared)
set_target_properties(profkit_command PROPERTIES EXPORT_NAME command)
add_executable(profkit::command ALIAS profkit_command)

# An archive has no notion of hidden symbols. Joined into one object, they can be made local.
if(CMAKE_EXECUTABLE_FORMAT STREQUAL ELF AND NOT PROFKIT_LIBRARY_SOURCES)
  set(joined ${PROJECT_BINARY_DIR}/libprofkit.o)
  add_custom_command(
    OUTPUT ${joined}
    COMMAND ${CMAKE_LINKER} -r -o ${joined} $<TARGET_OBJECTS:profkit_objects>
    COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=pk_* ${joined}
    DEPENDS profkit_objects $<TARGET_OBJECTS:profkit_objects>
    COMMENT "Joining the objects of libprofkit.a" COMMAND_EXPAND_LISTS VERBATIM)
  add_library(profkit_static STATIC ${joined})
  set_target_properties(profkit_static PROPERTIES EXPORT_NAME static LINKER_LANGUAGE C)
  set(static_flags ${PROFKIT_DEPENDENCY_NAMES} pthread m ${CMAKE_DL_LIBS})
  list(TRANSFORM static_flags PREPEND -l)
  target_link_libraries(profkit_static INTERFACE "$<BUILD_INTERFACE:${PROFKIT_LIBRARIES}>"
                        "$<INSTALL_INTERFACE:${static_flags}>")
  list(APPEND libraries profkit_static)
  add_library(profkit::static ALIAS profkit_static)
endif()

foreach(library IN LISTS libraries)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME profkit)
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                             $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
endforeach()

if(PROJECT_IS_TOP_LEVEL)
  # The examples are a project of their own; this gives editors and the linter their flags.
  add_library(profkit_examples OBJECT EXCLUDE_FROM_ALL examples/annotate.c examples/jit_writer.c)
  target_link_libraries(profkit_examples PRIVATE profkit::profkit)
endif()

if(NOT PROFKIT_INSTALL)
  return()
endif()

install(TARGETS profkit_command ${libraries} EXPORT profkit)
install(DIRECTORY include/ TYPE INCLUDE)
install(FILES LICENSE README.md ${packaging}/NOTICE TYPE DOC)
install(DIRECTORY docs examples TYPE DOC PATTERN __pycache__ EXCLUDE)

set(cmake_directory ${CMAKE_INSTALL_LIBDIR}/cmake/profkit)
write_basic_package_version_file(${generated}/profkit-config-version.cmake
                                 COMPATIBILITY SameMajorVersion)
install(EXPORT profkit NAMESPACE profkit:: FILE profkit-targets.cmake
        DESTINATION ${cmake_directory})
install(FILES ${packaging}/profkit-config.cmake ${generated}/profkit-config-version.cmake
        DESTINATION ${cmake_directory})

file(RELATIVE_PATH include_from_pkgconfig ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN static_flags " " private_libraries)
configure_file(${packaging}/profkit.pc.in ${generated}/profkit.pc @ONLY)
install(FILES ${generated}/profkit.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# LLVM's names, in a directory that is on nobody's PATH until they put it there.
set(drop_in_names llvm-profdata llvm-cov llvm-profgen)
if(WIN32)
  # Windows has no links that a zip can hold, and LLVM's names there have no version.
  foreach(name IN LISTS drop_in_names)
    install(PROGRAMS $<TARGET_FILE:profkit_command> RENAME ${name}.exe
            DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/profkit)
  endforeach()
  return()
endif()
file(RELATIVE_PATH command_from_libexec ${CMAKE_INSTALL_FULL_LIBEXECDIR}/profkit
     ${CMAKE_INSTALL_FULL_BINDIR}/profkit)
file(MAKE_DIRECTORY ${generated}/drop-in)
foreach(name IN LISTS drop_in_names)
  file(CREATE_LINK ${command_from_libexec} ${generated}/drop-in/${name} SYMBOLIC)
  foreach(major RANGE 13 23)
    file(CREATE_LINK ${command_from_libexec} ${generated}/drop-in/${name}-${major} SYMBOLIC)
  endforeach()
endforeach()
install(DIRECTORY ${generated}/drop-in/ DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/profkit)

# The man page and the completions are printed by the command, so it has to run here.
if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
  message(STATUS "No CMAKE_CROSSCOMPILING_EMULATOR: leaving out the man page and completions")
  return()
endif()
function(profkit_printed_file name option file destination)
  add_custom_command(
    OUTPUT ${generated}/${file}
    COMMAND profkit_command ${option} > ${generated}/${file}
    DEPENDS profkit_command)
  add_custom_target(profkit_${name} ALL DEPENDS ${generated}/${file})
  install(FILES ${generated}/${file} DESTINATION ${destination})
endfunction()
profkit_printed_file(man --man profkit.1 ${CMAKE_INSTALL_MANDIR}/man1)
profkit_printed_file(bash --completions=bash profkit
                     ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
profkit_printed_file(zsh --completions=zsh _profkit ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions)
profkit_printed_file(fish --completions=fish profkit.fish
                     ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
