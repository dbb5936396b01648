# Run by CPack: copies what the command needs beyond the C library into the staged tarball.
if(NOT CPACK_GENERATOR STREQUAL "TGZ")
  return()
endif()
set(stage ${CPACK_TEMPORARY_DIRECTORY})
file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${stage}/${CPACK_PROFKIT_COMMAND}
     RESOLVED_DEPENDENCIES_VAR libraries
     PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|pthread|gcc_s)\\.so")
file(INSTALL ${libraries} DESTINATION ${stage}/${CPACK_PROFKIT_BUNDLE} FOLLOW_SYMLINK_CHAIN)
