# The pages of reports. Their libraries come from npm once for each build directory.

option(PROFKIT_FLAME_GRAPH "Embed d3-flame-graph in reports (needs npm)" ${PROJECT_IS_TOP_LEVEL})
set(PROFKIT_NPM_ARCHIVES "${PROJECT_BINARY_DIR}/npm" CACHE PATH
    "Where the npm archives are kept; put them there to build offline")

set(report_libraries "")

# Unpacks NAME@VERSION and adds its directory and script to report_libraries.
function(profkit_report_library name version sha256 script)
  set(archive "${PROFKIT_NPM_ARCHIVES}/${name}-${version}.tgz")
  set(directory "${PROJECT_BINARY_DIR}/report/${name}-${version}")
  if(NOT EXISTS "${directory}/package/${script}")
    if(NOT EXISTS "${archive}")
      file(MAKE_DIRECTORY "${PROFKIT_NPM_ARCHIVES}")
      execute_process(COMMAND npm pack --prefer-offline --loglevel=error "${name}@${version}"
                      WORKING_DIRECTORY "${PROFKIT_NPM_ARCHIVES}"
                      RESULT_VARIABLE status OUTPUT_QUIET ERROR_VARIABLE reason)
      if(NOT status EQUAL 0)
        message(FATAL_ERROR "npm pack ${name}@${version} failed (${status}). ${reason}\n"
                "Install npm, put the archive at ${archive}, or pass -DPROFKIT_FLAME_GRAPH=OFF.")
      endif()
    endif()
    file(SHA256 "${archive}" found)
    if(NOT found STREQUAL sha256)
      message(FATAL_ERROR "${archive} has the SHA-256 ${found}, not ${sha256}. Delete it and retry.")
    endif()
    file(ARCHIVE_EXTRACT INPUT "${archive}" DESTINATION "${directory}"
         PATTERNS package/LICENSE "package/${script}")
  endif()
  list(APPEND report_libraries "${name} ${version}" "${directory}/package" "${script}")
  set(report_libraries "${report_libraries}" PARENT_SCOPE)
endfunction()

if(PROFKIT_FLAME_GRAPH)
  profkit_report_library(d3 7.9.0
    7e36605710a2ba54846797c8c6d888911341b215ae53257dc32a49a0b824355e dist/d3.min.js)
  profkit_report_library(d3-flame-graph 5.0.0
    f12f7540b6e6e787277908d70b7169da7ced5be8737bcff2bd27f3fe4b9961c9 dist/d3-flamegraph.umd.min.js)
endif()

file(GLOB_RECURSE page_files CONFIGURE_DEPENDS src/ops/*.html src/ops/*.css src/ops/*.js
     src/ops/*.in)

# Compiles a template under src/ops into the array that the header declares.
function(profkit_embed_page symbol header template)
  set(sources "${PROJECT_SOURCE_DIR}/src/ops")
  set(script "${PROJECT_SOURCE_DIR}/cmake/EmbedPage.cmake")
  set(output "${PROJECT_BINARY_DIR}/report/${symbol}.c")
  add_custom_command(
    OUTPUT "${output}"
    COMMAND "${CMAKE_COMMAND}" "-DSOURCES=${sources}" "-DTEMPLATE=${sources}/${template}"
            "-DLIBRARIES=${ARGN}" "-DSYMBOL=${symbol}" "-DHEADER=${header}" "-DOUTPUT=${output}"
            -P "${script}"
    DEPENDS ${page_files} "${script}"
    COMMENT "Embedding ${template}" VERBATIM)
  target_sources(profkit_objects PRIVATE "${output}")
endfunction()

profkit_embed_page(report_page ops/report/page.h report/page/page.html ${report_libraries})
profkit_embed_page(coverage_style ops/coverage/html/assets.h coverage/html/page/style.css.in)
profkit_embed_page(coverage_script ops/coverage/html/assets.h coverage/html/page/control.js.in)
