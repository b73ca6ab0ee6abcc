cubake_add_program(cubake-load "${CUBAKE_BUILT_LIBEXEC}" "${CUBAKE_LIBEXEC}"
  "${CMAKE_CURRENT_LIST_DIR}/main.cpp")
add_dependencies(cubake cubake-load)
