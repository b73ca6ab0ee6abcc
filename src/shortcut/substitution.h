#pragma once

#include <cstdio>
#include <string>
#include <utility>

#include "support/files.h"

namespace cubake {

/// Gives a file other contents until the end of the scope.
class Substitution {
 public:
  Substitution(std::string path, std::string_view contents)
      : path_(std::move(path)), original_(path_ + ".full") {
    const std::string substitute = path_ + ".reduced";
    write_file(substitute, contents);
    move_file(path_, original_);
    static_cast<void>(std::rename(substitute.c_str(), path_.c_str()));
  }
  Substitution(const Substitution&) = delete;
  Substitution& operator=(const Substitution&) = delete;
  ~Substitution() { static_cast<void>(std::rename(original_.c_str(), path_.c_str())); }

 private:
  const std::string path_;
  const std::string original_;
};

}  // namespace cubake
