#pragma once

#include <string>
#include <string_view>

#include "support/environment.h"
#include "support/fd.h"

namespace cubake {

/// A name by which children can open one of our descriptors without inheriting it.
std::string path_for_children(const Fd& file);

/// One of cubake's libraries, for steps to preload while this process lives.
class PreloadedLibrary {
 public:
  explicit PreloadedLibrary(std::string_view name);

  bool is_installed() const { return static_cast<bool>(file_); }
  /// It comes before the libraries that `env` has already.
  Environment added_to(const Environment& env) const;

 private:
  std::string path_;
  Fd file_;
};

}  // namespace cubake
