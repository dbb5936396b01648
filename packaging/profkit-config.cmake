# Defines profkit::profkit (shared), profkit::static and profkit::command.
include("${CMAKE_CURRENT_LIST_DIR}/profkit-targets.cmake")
