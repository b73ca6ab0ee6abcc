#pragma once
// Carries what a compiler did to its staged outputs over to the build's own files.

#include <string>

namespace cubake {

/// Compilers differ in what a failure does to an old output. A placeholder at `staged`, written
/// before the compiler runs, shows it.
void write_placeholder(const std::string& staged);

/// These throw Error if the output cannot be placed. The plain command then runs, and reports the
/// problem in its own words.
void publish_object(const std::string& staged, const std::string& destination, unsigned umask,
                    bool replaces_empty_file);
void publish_depfile(const std::string& staged, const std::string& destination);
/// After a failure: removes, rewrites or leaves `destination`, just as the compiler treated the
/// placeholder.
void publish_after_failure(const std::string& staged, const std::string& destination);

}  // namespace cubake
