cubake_add_scripts(cubake-supply-scripts supply)
add_dependencies(cubake cubake-supply-scripts)
cubake_add_program(cubake-supply "${CUBAKE_BUILT_LIBEXEC}" "${CUBAKE_LIBEXEC}" supply/main.cpp)
add_dependencies(cubake cubake-supply)
