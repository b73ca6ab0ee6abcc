#include "cache/results.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "cache/fields.h"
#include "support/error.h"
#include "support/redact.h"

namespace cubake {
namespace {

constexpr size_t kResultsPerKey = 16;
constexpr size_t kLargestInlinePart = 4096;
constexpr char kInlinePart = 'i';
constexpr char kSeparatePart = 's';
constexpr const char* kLost = "its cache entry was evicted or damaged";

// A result is a list of named parts. Its files follow these, which come in this order.
constexpr size_t kFixedParts = 4;
constexpr size_t kMostParts = 32;
// In the list of shortcuts, this starts the CPU time.
constexpr std::string_view kCpu = "cpu=";

// Notes of the first version hold whole flags. They are never shown, and a new one replaces them.
constexpr std::string_view kNoteVersion = "2";

Digest key_of_note(std::string_view item) {
  return Hasher().add_field("last build").add_field(item).finish();
}

Digest key_of_part(std::string_view bytes) {
  return Hasher().add_field("part").add_bytes(bytes).finish();
}

std::string reference_to(std::string_view part) {
  if (part.size() <= kLargestInlinePart) return std::string(1, kInlinePart).append(part);
  return std::string(1, kSeparatePart).append(bytes_of(key_of_part(part)));
}

std::optional<Digest> key_in(std::string_view reference) {
  Digest key;
  if (!reference.starts_with(kSeparatePart) || reference.size() != 1 + key.bytes.size()) {
    return std::nullopt;
  }
  std::copy(reference.begin() + 1, reference.end(), key.bytes.begin());
  return key;
}

std::string start_of_listing(std::string_view reference_to_conditions) {
  std::string start;
  append_field(start, "conditions");
  append_field(start, reference_to_conditions);
  return start;
}

std::string_view conditions_in(std::string_view listing) {
  const std::vector<std::string_view> fields = read_fields(listing, 2);
  if (fields.size() < 2 * kFixedParts || fields[0] != "conditions") throw Error(kLost);
  return fields[1];
}

Seconds cpu_in(std::string_view shortcuts) {
  constexpr Seconds kLongest = 1e6;
  const size_t at = shortcuts.find(kCpu);
  if (at == std::string_view::npos) return 0;
  const Seconds cpu = parse_number<Seconds>(shortcuts.substr(at + kCpu.size())).value_or(0);
  return cpu > 0 && cpu < kLongest ? cpu : 0;
}

}  // namespace

std::string Results::put_part(std::string_view bytes) {
  std::string reference = reference_to(bytes);
  // The part is written even if it exists, since the stored copy may be damaged.
  if (const auto key = key_in(reference); key && !store_.put(*key, bytes)) {
    throw Error("the cache had no room for it");
  }
  return reference;
}

std::optional<std::string> Results::get_part(std::string_view reference, Seconds deadline,
                                             Lookup& lookup) {
  if (reference.starts_with(kInlinePart)) return std::string(reference.substr(1));
  const std::optional<Digest> key = key_in(reference);
  if (!key) return std::nullopt;
  std::optional<std::string> part = store_.get_by(*key, deadline);
  if (!part || key_of_part(*part) == *key) return part;
  lookup.is_damaged = true;
  return std::nullopt;
}

// A malformed entry lists nothing, so that a good one can replace it.
Words Results::listed_under(const Digest& key) {
  const std::string entry = store_.get(key).value_or("");
  try {
    const std::vector<std::string_view> fields = read_fields(entry);
    return {fields.begin(), fields.end()};
  } catch (const Error&) {
    return {};
  }
}

bool Results::lists(const Key& key, const Result& result) {
  const std::string start = start_of_listing(reference_to(result.conditions));
  const Words listed = listed_under(key.digest());
  return std::any_of(listed.begin(), listed.end(),
                     [&](const std::string& one) { return one.starts_with(start); });
}

Lookup Results::find(const Key& key, const Check& first_broken) {
  const std::string entry = store_.get(key.digest()).value_or("");
  const std::vector<std::string_view> results = read_fields(entry);
  if (results.size() > kResultsPerKey) throw Error(kLost);
  Lookup lookup;
  for (const std::string_view listed : results) {
    const std::vector<std::string_view> fields = read_fields(listed, 2);
    std::vector<std::pair<std::string, std::string>> parts;
    std::optional<std::string> broken;
    if (fields.size() < 2 * kFixedParts || fields.size() > 2 * kMostParts) broken = kLost;
    // Waiting for longer than the compile took would be no gain.
    const Seconds cpu = broken ? 0 : cpu_in(fields[2 * kFixedParts - 1]);
    const Seconds deadline = monotonic_now() + cpu;
    for (size_t i = 0; i < fields.size() && !broken; i += 2) {
      std::optional<std::string> part = get_part(fields[i + 1], deadline, lookup);
      if (!part) {
        broken = kLost;
        break;
      }
      if (i == 0) broken = first_broken(*part);
      parts.emplace_back(fields[i], std::move(*part));
    }
    if (broken) {
      if (lookup.reason.empty()) lookup.reason = *broken;
      continue;
    }
    Result result{std::move(parts[0].second), std::move(parts[1].second),
                  std::move(parts[2].second)};
    for (const std::string_view name : split_fields(parts[3].second, ",")) {
      if (!name.starts_with(kCpu)) result.shortcuts.emplace_back(name);
    }
    result.cpu = cpu;
    parts.erase(parts.begin(), parts.begin() + kFixedParts);
    result.files = std::move(parts);
    return {std::move(result)};
  }
  return lookup;
}

void Results::keep(const Key& key, const Result& result) {
  std::string listed = start_of_listing(put_part(result.conditions));
  const auto add = [&](std::string_view name, std::string_view bytes) {
    append_field(listed, name);
    append_field(listed, put_part(bytes));
  };
  add("out", result.out);
  add("err", result.err);
  add("shortcuts", join(result.shortcuts + Words{fmt::format("{}{:.2f}", kCpu, result.cpu)}, ","));
  for (const auto& [name, content] : result.files) add(name, content);

  // If two builds do this at once, one's result is lost, and that is all.
  if (!put_listings(key.digest(), Words{listed} + listed_under(key.digest()))) {
    throw Error("the cache had no room for it");
  }
}

bool Results::put_listings(const Digest& key, const Words& newest_first) {
  std::string entry;
  std::set<std::string_view> conditions;
  for (const std::string& listing : newest_first) {
    try {
      if (conditions.size() < kResultsPerKey && conditions.insert(conditions_in(listing)).second) {
        append_field(entry, listing);
      }
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a malformed one is left out.
    }
  }
  return store_.put(key, entry);
}

bool Results::merge_entry(const Digest& key, std::string_view bytes) {
  // Parts and notes are known by what they are not.
  try {
    const std::vector<std::string_view> fields = read_fields(bytes);
    if (!fields.empty() && key != key_of_part(bytes)) {
      conditions_in(fields.front());
      return put_listings(key, Words(fields.begin(), fields.end()) + listed_under(key));
    }
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
  }
  return store_.put(key, bytes);
}

void Results::note_build(std::string_view item, const Key& key, std::string_view why_not_kept,
                         std::string_view path) {
  std::string note;
  append_field(note, kNoteVersion);
  append_field(note, key.outline());
  append_field(note, Redactor::of_unknown_values().text(why_not_kept));
  if (!path.empty()) append_field(note, Redactor::of_unknown_values().text(path));
  store_.put(key_of_note(item), note);
}

std::string Results::explain_absence(std::string_view item, const Key& key) {
  const std::string note = store_.get(key_of_note(item)).value_or("");
  const std::vector<std::string_view> fields = read_fields(note);
  if (fields.empty()) return "";
  if (fields.size() < 3 || fields[0] != kNoteVersion) {
    return "another version of cubake built this file last";
  }
  std::string differences = key.differences_from(fields[1]);
  if (!differences.empty() && fields.size() > 3) {
    return fmt::format("the nearest entry is for {}, and since then {}", fields[3], differences);
  }
  if (!differences.empty()) return differences;
  return fields[2].empty() ? kLost : "the last result was not kept: " + std::string(fields[2]);
}

}  // namespace cubake
