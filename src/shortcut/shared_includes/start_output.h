#pragma once
// Puts the output of a shared start and of one file's rest together, as gcc alone would write it.

#include <string>
#include <string_view>
#include <vector>

#include "shortcut/shared_includes/job.h"

namespace cubake {

class StartOutput {
 public:
  /// `text` is the output for a source named `name` that has one #include on each of its first
  /// lines. Throws Error if it has not the expected form.
  StartOutput(std::string text, std::string name);

  /// What the preprocessor is to read next for `source`, whose whole content is `text`.
  std::string rest_of(const std::string& source, std::string_view text,
                      const SourceStart& start) const;
  /// `rest` is what it wrote for that. Throws Error if it has not the expected form.
  std::string join(const std::string& source, const SourceStart& start,
                   std::string_view rest) const;

 private:
  /// An #include that was not skipped for a guard.
  struct Entered {
    size_t include;
    size_t begin;
    size_t end;
  };

  std::string text_;
  std::string name_;
  size_t head_end_ = 0;
  std::vector<Entered> entered_;
};

}  // namespace cubake
