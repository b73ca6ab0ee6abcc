#pragma once
// A library is loaded from the build directory, as under torch: `$ORIGIN` then leads there, and
// what links to NAME.so shares its globals.
//
//     .NAME-DIGEST.so   is loaded, since no other process puts other code under this name
//     NAME.so           is a hard link to the last of those, and so one library to the loader

#include "cache/file_digests.h"
#include "load/request.h"

namespace cubake::load {

/// Makes both files, and returns the first. Empty if no code can run from that folder.
std::string copy_to_build_directory(const Request& request, const std::string& library,
                                    const FileDigests& digests);

}  // namespace cubake::load
