# The target `package`: a .deb and a relocatable tarball, or elsewhere a zip, in the build directory.
if(NOT PROFKIT_INSTALL)
  return()
endif()

string(TOLOWER ${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR} system)
set(CPACK_PACKAGE_FILE_NAME profkit-${PROJECT_VERSION}-${system})
set(CPACK_PACKAGE_CONTACT "The profkit project" CACHE STRING "The maintainer of the .deb")
set(CPACK_PACKAGE_DESCRIPTION
    "profkit is a fast replacement for llvm-profdata, llvm-cov and llvm-profgen, and a
C library that gives compilers and tools the same profiles.")
set(CPACK_STRIP_FILES ON)

if(NOT CMAKE_SYSTEM_NAME STREQUAL Linux)
  set(CPACK_GENERATOR ZIP)
  include(CPack)
  return()
endif()

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS libdebuginfod1)

# The tarball carries the command's shared libraries, in a directory that only the command searches.
set(CPACK_PROFKIT_COMMAND ${CMAKE_INSTALL_BINDIR}/profkit)
set(CPACK_PROFKIT_BUNDLE ${CMAKE_INSTALL_LIBDIR}/profkit)
set(CPACK_PRE_BUILD_SCRIPTS ${PROJECT_SOURCE_DIR}/packaging/bundle-libraries.cmake)
file(RELATIVE_PATH bundle_from_command ${CMAKE_INSTALL_FULL_BINDIR}
     ${CMAKE_INSTALL_FULL_LIBDIR}/profkit)
set_target_properties(profkit_command PROPERTIES INSTALL_RPATH "$ORIGIN/${bundle_from_command}"
                      BUILD_WITH_INSTALL_RPATH ON)
# Unlike RUNPATH, RPATH also finds what those libraries need.
target_link_options(profkit_command PRIVATE LINKER:--disable-new-dtags)

include(CPack)
