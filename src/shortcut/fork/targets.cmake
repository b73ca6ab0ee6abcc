cubake_add_preload(cubake-fork "${CMAKE_CURRENT_LIST_DIR}/preload")
add_dependencies(core cubake-fork)
