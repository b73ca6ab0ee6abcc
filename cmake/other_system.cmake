# The engine needs Linux. Elsewhere, `cubake` is a script that says so and runs the command.
if(NOT SKBUILD)
  set(SKBUILD_SCRIPTS_DIR bin)
endif()
install(PROGRAMS python/other_system/main.py DESTINATION "${SKBUILD_SCRIPTS_DIR}" RENAME cubake)
if(WIN32)
  file(WRITE "${PROJECT_BINARY_DIR}/cubake.cmd" "@python \"%~dp0cubake\" %*\n")
  install(PROGRAMS "${PROJECT_BINARY_DIR}/cubake.cmd" DESTINATION "${SKBUILD_SCRIPTS_DIR}")
endif()
