#pragma once

#include <string>
#include <string_view>

namespace cubake::dropping {

/// Follows the line markers of a text, to say where a compiler takes each offset to be.
class Place {
 public:
  explicit Place(std::string_view text) : text_(text) {}

  /// Offsets only rise.
  void move_to(size_t offset);
  /// With its quotation marks.
  std::string_view file() const { return file_; }
  /// A marker, on a line of its own, that puts the text after it at this place.
  std::string marker() const;

 private:
  void read_marker(std::string_view line);

  std::string_view text_;
  size_t line_start_ = 0;
  size_t line_ = 1;
  std::string_view file_;
  bool is_system_ = false;
};

}  // namespace cubake::dropping
