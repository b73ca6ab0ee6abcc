# Every folder is part of the core library, except those named `preload` or `embedded`.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *.cpp)
list(FILTER sources EXCLUDE REGEX "/preload/|/embedded/|/main\\.cpp$")
list(TRANSFORM sources REPLACE "/[^/]*$" "" OUTPUT_VARIABLE folders)
list(REMOVE_DUPLICATES folders)

add_library(core STATIC)
cubake_add_folders(core ${folders})
target_include_directories(core PUBLIC .)
target_link_libraries(core PUBLIC libraries ${CMAKE_DL_LIBS})
target_compile_definitions(core PRIVATE CUBAKE_VERSION="${PROJECT_VERSION}")

# A folder that makes a program or a preloaded library says so in its own targets.cmake.
file(GLOB_RECURSE extra_targets CONFIGURE_DEPENDS */targets.cmake)
foreach(file ${extra_targets})
  include("${file}")
endforeach()
