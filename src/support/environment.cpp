#include "support/environment.h"

#include <unistd.h>

namespace cubake {
namespace {

bool sets_variable(std::string_view entry, std::string_view name) {
  return entry.size() > name.size() && entry[name.size()] == '=' && entry.starts_with(name);
}

Words entries_without(Words entries, std::string_view name) {
  std::erase_if(entries, [&](const std::string& entry) { return sets_variable(entry, name); });
  return entries;
}

}  // namespace

Environment::Environment(Words entries)
    : entries_(std::make_shared<const Words>(std::move(entries))) {}

Environment Environment::current() {
  Words entries;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    entries.emplace_back(*entry);
  }
  return Environment(std::move(entries));
}

std::optional<std::string_view> Environment::find(std::string_view name) const {
  for (const std::string_view entry : *entries_) {
    if (sets_variable(entry, name)) return entry.substr(name.size() + 1);
  }
  return std::nullopt;
}

Environment Environment::with(std::string_view name, std::string_view value) const {
  if (find(name) == value) return *this;
  Words entries = entries_without(*entries_, name);
  entries.push_back(std::string(name).append("=").append(value));
  return Environment(std::move(entries));
}

Environment Environment::without(std::string_view name) const {
  return find(name) ? Environment(entries_without(*entries_, name)) : *this;
}

std::vector<std::pair<std::string, std::string>> changes_between(const Environment& before,
                                                                 const Environment& after) {
  std::vector<std::pair<std::string, std::string>> changes;
  for (const std::string& entry : after.entries()) {
    const std::string name = entry.substr(0, entry.find('='));
    if (before.find(name) != after.find(name)) changes.emplace_back(name, after.get(name));
  }
  return changes;
}

}  // namespace cubake
