#pragma once
// The compilation database that clangd and other editors' tools read.

#include <map>
#include <string>

#include "plan/compile.h"

namespace cubake {

class CompileCommands {
 public:
  void add(const Compile& compile);
  /// A build may compile only some files, so the others' entries stay while those files exist.
  /// Throws Error, and leaves the file alone, if it holds something else.
  void merge_into(const std::string& path) const;

 private:
  struct Entry {
    std::string folder;
    Words arguments;
  };
  std::map<std::string, Entry> entries_;  ///< By the source's absolute path.
};

}  // namespace cubake
