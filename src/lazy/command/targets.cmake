# Wheels and installed packages are read by the Python that they are for.
cubake_add_scripts(cubake-lazy-scripts lazy)
add_dependencies(cubake cubake-lazy-scripts)
