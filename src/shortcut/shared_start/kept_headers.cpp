#include "shortcut/shared_start/kept_headers.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>

#include "cache/fields.h"
#include "cache/file_digests.h"
#include "cache/layout.h"
#include "cache/store/entry.h"
#include "support/error.h"
#include "system/private_files.h"

namespace cubake {
namespace {

constexpr unsigned kPartsOfCache = 4;  // Kept headers may take one of these parts.
constexpr size_t kMostTexts = 16;      // Under one key.
constexpr size_t kLongestOpening = 256;

std::string spelled(const std::optional<FileIdentity>& file) {
  return file ? fmt::format("{} {} {} {}", file->device, file->inode, file->size, file->changed_ns)
              : "absent";
}

}  // namespace

KeptHeaders::KeptHeaders(const Settings& settings)
    : folder_(settings.cache && !settings.cache_dir.empty() ? CacheLayout(settings).headers : ""),
      limit_(settings.cache_size / kPartsOfCache),
      opened_ns_(exact_clock_ns()) {}

bool KeptHeaders::has_precompiled_headers() const {
  return std::ranges::any_of(list_folder(folder_), [&](const std::string& name) {
    return exists(join_path(folder_, name) + "/notes");
  });
}

Words KeptHeaders::openings() const {
  Words found;
  for (const std::string& name : list_folder(folder_)) {
    if (auto opening = try_read_file(join_path(folder_, name) + "/opening", kLongestOpening))
      found.push_back(std::move(*opening));
  }
  return found;
}

std::optional<KeptHeader> KeptHeaders::find(const std::string& key, const std::string& cwd) const
    try {
  const std::string entry = join_path(folder_, key), file = join_path(entry, "start.gch");
  const std::string notes = read_file(join_path(entry, "notes"));
  const std::string_view body = std::string_view(notes).substr(0, notes.size() - sizeof(Digest));
  if (notes.substr(body.size()) != bytes_of(digest_of(body))) return std::nullopt;
  const std::vector<std::string_view> fields = read_fields(body, 2);
  if (fields.size() < 4 || fields[2] != file) return std::nullopt;
  for (size_t i = 2; i < fields.size(); i += 2) {
    if (spelled(identity_at(join_path(cwd, fields[i]))) != fields[i + 1]) return std::nullopt;
  }
  ::utimensat(AT_FDCWD, entry.c_str(), nullptr, 0);
  return KeptHeader{file, std::string(fields[0]), std::string(fields[1])};
} catch (const Error&) {
  return std::nullopt;
}

std::optional<std::string> KeptHeaders::keep(const std::string& key, const KeptHeader& header,
                                             const Accesses& making) const {
  const std::optional<FileIdentity> made = identity_at(header.file);
  if (!made || static_cast<Bytes>(made->size) > limit_ || making.used_clock) return std::nullopt;
  const std::string entry = join_path(folder_, key);
  std::string file = join_path(entry, "start.gch");
  try {
    make_private_folders(entry);
    move_file(header.file, file);
  } catch (const std::exception&) {  // A destructor calls this, so nothing may escape.
    return std::nullopt;
  }

  std::string notes;
  const auto note = [&](std::string_view first, std::string_view second) {
    append_field(notes, first);
    append_field(notes, second);
  };
  note(header.made_as, header.messages);
  note(file, spelled(identity_at(file)));
  for (const std::string& path : making.programs) note(path, spelled(identity_at(path)));
  for (const auto& [path, identity] : making.identities) {
    if (!is_inside(path, folder_of(header.file))) note(path, spelled(identity));
  }
  try {
    if (!header.opening.empty()) write_private_file(join_path(entry, "opening"), header.opening);
    write_private_file(join_path(entry, "notes"), notes + std::string(bytes_of(digest_of(notes))));
  } catch (const Error&) {
    return file;  // It still serves this build.
  }
  trim(entry);
  return file;
}

bool KeptHeaders::has_texts(const Digest& key) const {
  const std::string entry = join_path(folder_, key.hex());
  return std::ranges::any_of(list_folder(entry), [&](const std::string& name) {
    const std::optional<FileIdentity> file = identity_at(join_path(entry, name));
    return file && file->modified_ns < opened_ns_;
  });
}

std::optional<std::string> KeptHeaders::find_text(const Digest& key, const Digest& name) const {
  const std::string entry = join_path(folder_, key.hex());
  const std::optional<std::string> sealed = try_read_file(join_path(entry, name.hex()), limit_);
  if (!sealed) return std::nullopt;
  ::utimensat(AT_FDCWD, entry.c_str(), nullptr, 0);
  return open_entry(key, *sealed);
}

void KeptHeaders::keep_text(const Digest& key, const Digest& name, std::string_view text) const
    try {
  const std::string entry = join_path(folder_, key.hex());
  const std::string sealed = seal_entry(key, text);
  if (sealed.size() > limit_ || try_read_file(join_path(entry, name.hex()), limit_) == sealed)
    return;
  if (list_folder(entry).size() >= kMostTexts) remove_tree(entry);
  make_private_folders(entry);
  write_private_file(join_path(entry, name.hex()), sealed);
  trim(entry);
} catch (const Error&) {  // NOLINT(bugprone-empty-catch): the next build does the work again.
}

Holdings KeptHeaders::trim(const std::string& newest) const {
  std::vector<std::pair<std::int64_t, std::string>> by_use;
  for (const std::string& name : list_folder(folder_)) {
    if (name.size() != Digest().hex().size()) continue;  // Its name is not a key.
    const std::string entry = join_path(folder_, name);
    const std::optional<FileIdentity> identity = identity_at(entry);
    if (identity && entry != newest) by_use.emplace_back(identity->modified_ns, entry);
  }
  std::sort(by_use.rbegin(), by_use.rend());
  Bytes size = newest.empty() ? 0 : tree_size(newest);
  Holdings removed;
  for (const auto& [used, entry] : by_use) {
    const Bytes own = tree_size(entry);
    size += own;
    if (size <= limit_) continue;
    remove_tree(entry);
    if (!exists(entry)) removed = {removed.entries + 1, removed.size + own};
  }
  return removed;
}

}  // namespace cubake
