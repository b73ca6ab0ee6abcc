find_package(GTest REQUIRED)
find_library(RAPIDCHECK rapidcheck REQUIRED)

# One test program for each folder of unit/.
file(GLOB suites CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/unit" unit/*)
foreach(suite ${suites})
  if(IS_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}/unit/${suite}")
    add_executable(${suite}_test)
    cubake_add_folders(${suite}_test unit/${suite})
    target_include_directories(${suite}_test PRIVATE .)
    target_compile_options(${suite}_test PRIVATE -O0 $<$<BOOL:${CUBAKE_FUZZ}>:-fno-sanitize=fuzzer-no-link>)
    target_link_libraries(${suite}_test PRIVATE core GTest::gmock_main ${RAPIDCHECK})
    # Beside the real program, so that tests find the helpers as it does.
    set_target_properties(${suite}_test PROPERTIES
      RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
    add_test(NAME ${suite} COMMAND ${suite}_test WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
    set_tests_properties(${suite} PROPERTIES ENVIRONMENT RC_PARAMS=seed=1)
  endif()
endforeach()

file(GLOB_RECURSE extra_targets CONFIGURE_DEPENDS */targets.cmake)
foreach(file ${extra_targets})
  include("${file}")
endforeach()

# This takes a third off the build with sanitizers, and more off clang-tidy. The other builds go without,
# and so notice a missing include.
option(CUBAKE_PRECOMPILE "Precompile the common headers" ${CUBAKE_FUZZ})
if(CUBAKE_PRECOMPILE)
  set(common <algorithm> <atomic> <condition_variable> <functional> <map> <memory> <mutex> <optional>
      <set> <string> <thread> <vector> <fmt/format.h>)
  target_precompile_headers(core PRIVATE ${common})
  list(TRANSFORM suites APPEND _test)
  list(POP_FRONT suites first)
  target_precompile_headers(${first} PRIVATE ${common} <gmock/gmock.h> <rapidcheck.h>)
  foreach(suite ${suites})
    target_precompile_headers(${suite} REUSE_FROM ${first})
  endforeach()
endif()
