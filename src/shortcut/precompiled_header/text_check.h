#pragma once
// Decides whether gcc gives the same program if the start of a text is precompiled. Standard C and
// C++ pass. Of gcc's pragmas, attributes and uses of `asm`, only those pass that are known to. All
// text gets the same check, whichever header or macro it came from.

#include <optional>
#include <set>
#include <string>
#include <string_view>

namespace cubake {

struct Refusal {
  size_t offset = 0;  ///< A start that ends before this is free of it.
  std::string what;   ///< Such as "the attribute constructor".
};

class TextCheck {
 public:
  /// `start` is preprocessed text, or what cudafe++ wrote.
  TextCheck(std::string_view start, bool is_c);

  /// The first thing that keeps the start from being precompiled.
  const std::optional<Refusal>& refusal() const { return refusal_; }
  /// The first thing in the text after the start that needs the start to be parsed with it.
  std::optional<Refusal> refusal_of_rest(std::string_view rest) const;

 private:
  bool is_c_;
  std::optional<Refusal> refusal_;
  std::set<std::string, std::less<>> declared_;   ///< Outside of classes and functions.
  std::set<std::string, std::less<>> variables_;  ///< Those of them that may be internal variables.
};

}  // namespace cubake
