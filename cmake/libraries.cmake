# Third-party libraries, linked statically so that the programs need only glibc.
set(CUBAKE_LIBRARIES "$ENV{CUBAKE_LIBRARIES}" CACHE PATH
    "A folder that tools/fetch_libraries.py has filled, for builds with no network")
if(NOT CUBAKE_LIBRARIES)
  set(CUBAKE_LIBRARIES "${PROJECT_BINARY_DIR}/libraries")
endif()

# One file of each library, so that a folder from before a library was added is filled again.
set(is_complete TRUE)
foreach(file include/CLI/CLI.hpp include/curl/curl.h include/fmt/format.h include/nlohmann/json.hpp
        include/toml++/toml.h lib/libcryptopp.a lib/libzstd.a)
  if(NOT EXISTS "${CUBAKE_LIBRARIES}/${file}")
    set(is_complete FALSE)
  endif()
endforeach()

if(NOT is_complete)
  find_package(Python REQUIRED COMPONENTS Interpreter)
  execute_process(
    COMMAND "${Python_EXECUTABLE}" "${PROJECT_SOURCE_DIR}/tools/fetch_libraries.py"
            "${CUBAKE_LIBRARIES}"
    RESULT_VARIABLE status)
  if(NOT status EQUAL 0)
    message(FATAL_ERROR "Could not get the C++ libraries from conda-forge. On a machine that can, "
                        "run tools/fetch_libraries.py FOLDER, and set CUBAKE_LIBRARIES to a copy.")
  endif()
endif()

find_package(Threads REQUIRED)
add_library(libraries INTERFACE)
target_include_directories(libraries SYSTEM INTERFACE "${CUBAKE_LIBRARIES}/include")
target_link_libraries(libraries INTERFACE
  "${CUBAKE_LIBRARIES}/lib/libcryptopp.a" "${CUBAKE_LIBRARIES}/lib/libzstd.a" Threads::Threads)
