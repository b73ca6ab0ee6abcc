#include "supply/wheel_history.h"

#include "config/settings.h"
#include "support/digest.h"
#include "support/error.h"
#include "support/files.h"
#include "toolchain/ask.h"

namespace cubake::supply {
namespace {

// Empty unless it is editable. Its libraries are then in the source folder, and not in its record.
std::string editable_origin_of(const std::string& dist_info) {
  const std::string origin = try_read_file(dist_info + "/direct_url.json", kMiB).value_or("");
  const std::string tight = replace_all(origin, "\": ", "\":");
  return contains(tight, "\"editable\":true") ? std::string(text_after(tight, "\"url\":\"", "\""))
                                              : "";
}

}  // namespace

WheelHistory::WheelHistory(const Environment& env) : folder_(data_folder(env)) {
  if (!folder_.empty()) folder_ += "/wheels-v1";
}

bool WheelHistory::is_empty() const { return !exists(folder_); }

// Empty for a package with no library.
std::string WheelHistory::file_of(const std::string& dist_info) const {
  const std::string record = try_read_file(dist_info + "/RECORD", 64 * kMiB).value_or("");
  Words libraries;
  for (const std::string_view line : split_fields(record, "\r\n")) {
    if (contains(line, ".so,sha")) libraries.emplace_back(line);
  }
  std::ranges::sort(libraries);
  if (std::string origin = editable_origin_of(dist_info); !origin.empty()) libraries = {origin};
  if (libraries.empty() || folder_.empty()) return "";
  return join_path(folder_, digest_of(join(libraries, "\n")).hex());
}

// One version to a line. Libraries that do not depend on torch's version get several.
Words WheelHistory::versions_of(const std::string& dist_info) const {
  const std::string text = try_read_file(file_of(dist_info), kMiB).value_or("");
  const auto lines = split_fields(text);
  return {lines.begin(), lines.end()};
}

Words WheelHistory::add(const std::string& dist_info, const std::string& version) const {
  const std::string file = file_of(dist_info);
  if (file.empty()) return {};
  Words versions = editable_origin_of(dist_info).empty() ? versions_of(dist_info) : Words();
  if (!has_word(versions, version)) versions.push_back(version);
  try {
    make_folders(folder_);
    write_file_atomically(file, join(versions, "\n") + '\n');
  } catch (const Error& error) {
    complain(std::string("cannot note which torch a wheel is for: ") + error.what());
  }
  return versions;
}

}  // namespace cubake::supply
