#include "cache/archive_commands.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <fstream>

#include "cache/archive_format.h"
#include "cache/cache_folder.h"
#include "cache/fields.h"
#include "cache/layout.h"
#include "cache/results.h"
#include "cache/store/entry.h"
#include "cache/store/folder_store.h"
#include "cache/usage.h"
#include "load/record.h"
#include "load/store.h"
#include "support/error.h"
#include "support/file_identity.h"

namespace cubake {
namespace {

using MemberKind = ArchiveMember::Kind;

struct MemberCount {
  size_t entries = 0;
  size_t libraries = 0;

  void add(const ArchiveMember& member) {
    entries += member.kind == MemberKind::kEntry;
    libraries += member.kind == MemberKind::kLibraryFile && member.name.ends_with(".record");
  }
  void print(std::string_view verb) const {
    fmt::print("{} {} entr{} and {} librar{}\n", verb, entries, entries == 1 ? "y" : "ies",
               libraries, libraries == 1 ? "y" : "ies");
  }
};

// It quotes the sources, so it must not be imported as a record that all may read. Its cause may
// also be one that only this machine has.
bool is_record_of_failure(std::string_view bytes) {
  const std::optional<load::Record> record = load::decode_record(bytes, claimed_key(bytes));
  return record && !record->error.empty();
}

void for_each_member(const Settings& settings, std::int64_t since_ns,
                     const std::function<void(const ArchiveMember&)>& visit) {
  const CacheLayout layout(settings);
  const FolderStore store(layout.folder, settings.cache_size);
  for (const Digest& key : store.keys_used_since(since_ns)) {
    if (auto bytes = store.peek(key))
      visit({MemberKind::kEntry, std::string(bytes_of(key)), std::move(*bytes)});
  }
  for (const std::string& folder : list_folder(layout.libraries)) {
    const std::string path = join_path(layout.libraries, folder);
    if (identity_at(path).value_or(FileIdentity()).modified_ns < since_ns) continue;
    Words names = list_folder(path);
    // A record names a library, which has to be there first.
    std::stable_partition(names.begin(), names.end(),
                          [](auto& name) { return !name.ends_with(".record"); });
    for (const std::string& name : names) {
      if (!is_library_member(join_path(folder, name))) continue;
      auto bytes = try_read_file(join_path(path, name), kLargestEntry);
      if (bytes && !is_record_of_failure(*bytes)) {
        visit({MemberKind::kLibraryFile, join_path(folder, name), std::move(*bytes)});
      }
    }
  }
}

void read_archive_at(const std::string& path,
                     const std::function<void(const ArchiveMember&)>& visit) {
  if (exists(path) && !is_regular_file(path))
    throw Error("cannot import " + path + ": it is not a regular file");
  std::ifstream in(path, std::ios::binary);
  if (!in) throw system_error("cannot read " + path);
  try {
    read_archive(in, visit);
  } catch (const Error& error) {
    throw Error(fmt::format("cannot import {}: {}", path, error.what()));
  }
}

}  // namespace

int export_command(const Settings& settings, const std::string& named, bool only_last_build) {
  if (named == "-") throw Error("an archive goes into a file, and not to the standard output");
  const std::string path = real_path(named).value_or(named);
  const auto since_ns =
      only_last_build ? static_cast<std::int64_t>(read_usage(settings).last_start_ns) : 0;
  if (only_last_build && since_ns == 0)
    throw Error("no build has used the cache in " + settings.cache_dir);
  if (exists(path) && !is_regular_file(path)) throw Error(path + " is not a regular file");
  // An empty file is what `mktemp` makes.
  if (std::ifstream old(path, std::ios::binary);
      exists(path) && !(old && old.peek() == EOF) && !starts_like_archive(old)) {
    throw Error(path + " exists and is not an archive of cubake; remove it, or name another file");
  }
  const TemporaryFolder staging(folder_of(path), ".cubake-");
  std::ofstream out(staging / "archive", std::ios::binary);
  ::chmod((staging / "archive").c_str(), S_IRUSR | S_IWUSR);  // It is as private as the cache.
  ArchiveWriter archive(out);
  MemberCount count;
  for_each_member(settings, since_ns, [&](const ArchiveMember& member) {
    archive.add(member);
    count.add(member);
  });
  archive.finish();
  out.close();
  if (!out) throw system_error("cannot write " + path);
  move_file(staging / "archive", path);
  count.print("exported");
  return 0;
}

int import_command(const Settings& settings, const std::string& path) {
  read_archive_at(path, [](const ArchiveMember&) {});
  const Environment env = Environment::current();
  prepare_cache_folder(settings, env);
  FolderStore store(CacheLayout(settings).folder, settings.cache_size);
  std::optional<load::Store> libraries;
  MemberCount count;
  read_archive_at(path, [&](const ArchiveMember& member) {
    if (member.kind == MemberKind::kEntry) {
      Digest key;
      std::ranges::copy(member.name, key.bytes.begin());
      if (Results(store).merge_entry(key, member.bytes)) count.add(member);
      if (const std::string problem = store.write_problem(); !problem.empty()) throw Error(problem);
      return;
    }
    if (!libraries) libraries.emplace(settings, env);
    const bool is_program = is_one_of(extension_of(member.name), {".so", ".exe"});
    libraries->write(member.name, member.bytes,
                     is_program                         ? load::Store::Kind::kSharedProgram
                     : member.name.ends_with(".record") ? load::Store::Kind::kShared
                                                        : load::Store::Kind::kPrivate);
    count.add(member);
  });
  if (libraries) libraries->trim({});
  count.print("imported");
  return 0;
}

}  // namespace cubake
