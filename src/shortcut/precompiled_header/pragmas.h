#pragma once
// gcc's precompiled headers forget which warnings their pragmas turn off. This reads that from
// preprocessed text.

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace cubake {

class Pragmas {
 public:
  explicit Pragmas(std::string_view text);

  /// Lines that put the warnings in the state in which the text leaves them.
  std::string to_repeat() const;
  /// Whether `option`, such as "-Wsign-compare", was turned off at that place.
  bool silences(std::string_view option, std::string_view file, size_t line) const;

 private:
  using Options = std::set<std::string, std::less<>>;
  /// What one `diagnostic push` opened.
  struct Level {
    std::string lines;
    Options ignored;
  };
  struct Region {
    size_t first_line;
    size_t last_line;
    Options ignored;
  };

  void read_diagnostic(std::string_view line, const std::vector<std::string_view>& words);
  void note_code(std::string_view file, size_t line);

  std::vector<Level> levels_;
  std::map<std::string, std::vector<Region>, std::less<>> regions_;  ///< By file.
  Region* open_region_ = nullptr;
};

}  // namespace cubake
