#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "support/text.h"

namespace cubake {

/// Environment variables as an immutable value. Copies share their storage.
class Environment {
 public:
  Environment() : Environment(Words{}) {}
  /// From "NAME=value" entries.
  explicit Environment(Words entries);
  static Environment current();

  std::optional<std::string_view> find(std::string_view name) const;
  /// Empty if unset.
  std::string get(std::string_view name) const { return std::string(find(name).value_or("")); }
  [[nodiscard]] Environment with(std::string_view name, std::string_view value) const;
  [[nodiscard]] Environment without(std::string_view name) const;
  const Words& entries() const { return *entries_; }

 private:
  std::shared_ptr<const Words> entries_;
};

/// The variables that `after` has added or changed, each with its value.
std::vector<std::pair<std::string, std::string>> changes_between(const Environment& before,
                                                                 const Environment& after);

}  // namespace cubake
