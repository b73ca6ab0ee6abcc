cubake_add_preload(cubake-huge-pages "${CMAKE_CURRENT_LIST_DIR}/preload")
add_dependencies(core cubake-huge-pages)
