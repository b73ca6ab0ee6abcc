cubake_add_preload(cubake-capture "${CMAKE_CURRENT_LIST_DIR}/preload")
# Before glibc 2.34, dlsym is in a library of its own.
target_link_libraries(cubake-capture PRIVATE
  "-Wl,--push-state,--no-as-needed,-l:libdl.so.2,--pop-state")
# Lazy binding is not safe between vfork and exec.
target_link_options(cubake-capture PRIVATE -Wl,-z,now)

cubake_add_preload(cubake-look-ahead "${CMAKE_CURRENT_LIST_DIR}/look_ahead/preload")

cubake_add_program(cubake-client "${CUBAKE_BUILT_LIBEXEC}" "${CUBAKE_LIBEXEC}"
  "${CMAKE_CURRENT_LIST_DIR}/client/main.cpp")

cubake_add_scripts(cubake-hook hook)
add_dependencies(cubake-client cubake-capture cubake-look-ahead cubake-hook)
