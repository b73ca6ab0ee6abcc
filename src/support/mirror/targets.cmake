cubake_add_preload(cubake-mirror "${CMAKE_CURRENT_LIST_DIR}/preload")
add_dependencies(core cubake-mirror)
