#pragma once
// cudafe++ parses the bodies of torch's host functions, and instantiates what they use, only to
// print them again. So they are taken out before it runs, and put back into its output.

#include <string>
#include <string_view>
#include <vector>

namespace cubake::dropping {

/// Which bodies are taken depends only on the text before them, so files that start alike still do.
class HostBodies {
 public:
  /// Replaces the bodies in preprocessed `text` by numbered marks. Throws Error, with the reason,
  /// if the text cannot be read.
  std::string take_out(std::string_view text);

  /// Puts them back into what cudafe++ made of that text. Throws Error unless each mark is there
  /// exactly once.
  std::string put_back(std::string_view printed) const;

 private:
  std::vector<std::string> bodies_;  ///< Each behind its line marker.
};

}  // namespace cubake::dropping
