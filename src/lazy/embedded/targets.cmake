# The object that goes into every lazy object. It lives inside other people's programs, so it needs
# libc alone. Only its entry points stay visible, and the linker keeps the first copy of those.
file(GLOB sources CONFIGURE_DEPENDS "${CMAKE_CURRENT_LIST_DIR}/*.cpp")
add_library(cubake-lazy-parts OBJECT ${sources})
target_include_directories(cubake-lazy-parts PRIVATE "${PROJECT_SOURCE_DIR}/src")
target_compile_options(cubake-lazy-parts PRIVATE
  -O2 -g0 -fPIC -fno-lto -fno-exceptions -fno-rtti -fno-threadsafe-statics -fno-sanitize=all
  -fvisibility=hidden -fno-function-sections -fno-data-sections -U_FORTIFY_SOURCE)
set_target_properties(cubake-lazy-parts PROPERTIES UNITY_BUILD OFF)

set(object "${CUBAKE_BUILT_LIBEXEC}/cubake-lazy.o")
add_custom_command(OUTPUT "${object}"
  DEPENDS cubake-lazy-parts $<TARGET_OBJECTS:cubake-lazy-parts>
  COMMAND "${CMAKE_COMMAND}" -E make_directory "${CUBAKE_BUILT_LIBEXEC}"
  COMMAND ld -r --force-group-allocation -o "${object}" $<TARGET_OBJECTS:cubake-lazy-parts>
  COMMAND objcopy --wildcard --keep-global-symbol=__wrap_* --keep-global-symbol=cubake_lazy_v1*
          --remove-section=.llvm_addrsig "${object}"
  COMMAND_EXPAND_LISTS VERBATIM)
add_custom_target(cubake-lazy-object DEPENDS "${object}")
add_dependencies(cubake cubake-lazy-object)
install(FILES "${object}" DESTINATION "${CUBAKE_LIBEXEC}")
