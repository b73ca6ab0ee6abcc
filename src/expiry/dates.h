#pragma once
// Build tools think that a narrowed or lazy object is the result of their own command. These
// functions make it look out of date to them once the launch is over.

#include <string>

#include "plan/compile.h"

namespace cubake {

/// Adds absolute paths to a list in the launch's folder, before they are written.
void list_expiring_outputs(const std::string& launch_folder, const Words& paths);
/// Dates the listed files back to 1980, if they were written during the launch.
void backdate_expiring_outputs(const std::string& launch_folder);

/// Dates one file back, unless its time of change is still `changed_ns`.
void backdate_if_written(const std::string& path, std::int64_t changed_ns);
/// False for a source that is itself too old for that to have any effect.
bool is_newer_than_backdated(const std::string& path);
/// Of the last change to a regular file, and else 0.
std::int64_t change_time_of(const std::string& path);

/// Whether `expire_with_this_process` suits this compile's depfile.
bool has_expirable_depfile(const Compile& compile);
/// Makes the depfile's target depend on a path that ends with this process, however it ends.
void expire_with_this_process(const std::string& depfile);

}  // namespace cubake
