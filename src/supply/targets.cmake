cubake_add_scripts(cubake-supply-scripts supply)
