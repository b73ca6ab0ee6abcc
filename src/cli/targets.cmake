cubake_add_program(cubake "${PROJECT_BINARY_DIR}/bin" "${CUBAKE_BIN}"
  "${CMAKE_CURRENT_LIST_DIR}/main.cpp")
add_dependencies(cubake cubake-client)
add_dependencies(cubake cubake-gpus)
# CLI11 is slow to compile, so an edit to another file of this folder should not compile it again.
set_source_files_properties("${CMAKE_CURRENT_LIST_DIR}/parse.cpp" PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON)
