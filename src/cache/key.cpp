#include "cache/key.h"

#include <map>
#include <set>

#include "cache/fields.h"
#include "support/safe_values.h"
#include "support/text.h"

namespace cubake {
namespace {

constexpr std::string_view kFlagName = "flag";
constexpr size_t kDifferencesShown = 4;

// An outline has three fields for each part: its name, what may be shown of a flag, and a digest.
struct KeyParts {
  /// The digests of the flags that are shown alike.
  std::map<std::string_view, std::set<std::string_view>> flags;
  std::map<std::string_view, std::string_view> others;
};

KeyParts parts_of(std::string_view outline) {
  KeyParts parts;
  const std::vector<std::string_view> fields = read_fields(outline, 3);
  for (size_t i = 0; i < fields.size(); i += 3) {
    if (fields[i] == kFlagName) {
      parts.flags[fields[i + 1]].insert(fields[i + 2]);
    } else {
      parts.others[fields[i]] = fields[i + 2];
    }
  }
  return parts;
}

std::string change_of_flag(std::string_view shown, std::string_view verb) {
  if (shown == "***") return "an argument " + std::string(verb);
  if (verb == "changed" && shown.ends_with("=***")) {
    return "the value of " + std::string(shown.substr(0, shown.rfind('='))) + " changed";
  }
  return "the flag " + std::string(shown) + ' ' + std::string(verb);
}

// A value is a digest, or else one or more texts with a zero byte between them.
std::string readable(std::string_view value) {
  std::string text = printable(replace_all(value, std::string(1, '\0'), " | "));
  Digest digest;
  if (value.size() != digest.bytes.size() || !contains(text, "\\x")) return text;
  std::ranges::copy(value, digest.bytes.begin());
  return digest.hex();
}

// A flag can add a part to the key, as -flto adds the current folder, and then only the flag is
// reported. Variables and settings never come with a flag.
bool may_come_with_a_flag(std::string_view name) {
  return !starts_with_any(name, {"the variable ", "the use of "});
}

}  // namespace

Key& Key::add(std::string_view name, std::string_view value) {
  append_field(bytes_, name);
  append_field(bytes_, value);
  return *this;
}

Key& Key::add_flag(std::string_view flag) { return add(kFlagName, flag); }

std::string Key::describe() const {
  std::string text;
  const std::vector<std::string_view> fields = read_fields(bytes_, 2);
  for (size_t i = 0; i < fields.size(); i += 2) {
    text += printable(fields[i]) + ": " + readable(fields[i + 1]) + '\n';
  }
  return text + "digest: " + digest().hex() + '\n';
}

std::string Key::outline() const {
  std::string outline;
  const std::vector<std::string_view> fields = read_fields(bytes_, 2);
  for (size_t i = 0; i < fields.size(); i += 2) {
    append_field(outline, fields[i]);
    append_field(outline, fields[i] == kFlagName ? safe_form_of_flag(fields[i + 1]) : "");
    append_field(outline, bytes_of(digest_of(fields[i + 1])));
  }
  return outline;
}

std::string Key::differences_from(std::string_view earlier_outline) const {
  const std::string own_outline = outline();
  if (own_outline == earlier_outline) return "";
  const KeyParts before = parts_of(earlier_outline);
  KeyParts now = parts_of(own_outline);
  Words found;
  for (const auto& [shown, digests] : now.flags) {
    const auto earlier = before.flags.find(shown);
    if (earlier == before.flags.end()) {
      found.push_back(change_of_flag(shown, "was added"));
    } else if (earlier->second != digests) {
      found.push_back(change_of_flag(shown, "changed"));
    }
  }
  for (const auto& [shown, digests] : before.flags) {
    if (!now.flags.contains(shown)) found.push_back(change_of_flag(shown, "was removed"));
  }
  const bool flags_differ = !found.empty();
  const auto add_one_sided = [&](std::string_view name) {
    if (!flags_differ || !may_come_with_a_flag(name))
      found.push_back(std::string(name) + " changed");
  };
  for (const auto& [name, value] : before.others) {
    if (const auto same_name = now.others.extract(name); !same_name) {
      add_one_sided(name);
    } else if (same_name.mapped() != value) {
      found.push_back(std::string(name) + " changed");
    }
  }
  for (const auto& [name, value] : now.others) add_one_sided(name);

  if (found.empty()) return "the order of the flags changed";
  if (found.size() > kDifferencesShown + 1) {
    found[kDifferencesShown] = "and " + std::to_string(found.size() - kDifferencesShown) + " more";
    found.resize(kDifferencesShown + 1);
  }
  return join(found, "; ");
}

}  // namespace cubake
