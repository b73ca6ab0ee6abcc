#include "cache/file_digests.h"

#include <elf.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <ctime>
#include <mutex>

#include "cache/dependency_pragma.h"
#include "cache/fields.h"
#include "support/files.h"
#include "support/text.h"
#include "support/units.h"
#include "system/private_files.h"

namespace cubake {
namespace {

struct Slot {
  Digest digest;
  Digest check;  ///< Of the scope and the whole `FileState`.
};

// Compilers have slots of their own, so that a header never costs one of them its place.
constexpr std::uint64_t kSlotsForLargeFiles = 1 << 12;
constexpr std::uint64_t kSlotsForSmallFiles = 1 << 17;
// A younger file could change again within one tick of its filesystem's clock.
constexpr std::int64_t kSettledAfterNs = 2 * kNanosecondsPerSecond;
// Images that are built to be reproducible give every file a time near zero.
constexpr std::int64_t kEarliestRealTimeNs = 1'000'000'000 * kNanosecondsPerSecond;

// Files that were installed together have neighbouring inodes, and so share the table's pages.
off_t place_of(const FileIdentity& file, DigestScope scope) {
  const std::uint64_t number =
      file.inode + file.device * 40503 + static_cast<std::uint64_t>(scope) * 65521;
  const std::uint64_t slot = static_cast<Bytes>(file.size) >= kMiB * 4
                                 ? number % kSlotsForLargeFiles
                                 : kSlotsForLargeFiles + number % kSlotsForSmallFiles;
  return static_cast<off_t>(slot * sizeof(Slot));
}

Digest check_of(const FileState& state, DigestScope scope) {
  thread_local Hasher hasher;
  return hasher.add_bytes({reinterpret_cast<const char*>(&state.identity), sizeof state.identity})
      .add_bytes({reinterpret_cast<const char*>(&scope), sizeof scope})
      .add_bytes(bytes_of(state.digest))
      .add_bytes(state.may_have_dependency_pragma ? "1" : "0")
      .finish();
}

std::optional<FileState> remembered_state(int table, const FileIdentity& file, DigestScope scope) {
  Slot slot;
  if (::pread(table, &slot, sizeof slot, place_of(file, scope)) != sizeof slot) return std::nullopt;
  for (const bool has_pragma : {false, true}) {
    const FileState state{slot.digest, file, has_pragma};
    if (slot.check == check_of(state, scope)) return state;
  }
  return std::nullopt;
}

std::optional<FileState> read_content(int file, const FileIdentity& identity, DigestScope scope) {
  if (scope == DigestScope::kInterface) {
    if (std::optional<Digest> digest = digest_of_interface(file))
      return FileState{*digest, identity};
  }
  Hasher hasher;
  std::string source;
  char buffer[1 << 16];
  size_t overlap = 0;
  bool is_program = false;
  bool has_pragma = false;
  ssize_t size = 0;
  while ((size = ::read(file, buffer + overlap, sizeof buffer - overlap)) > 0) {
    const std::string_view text(buffer, overlap + static_cast<size_t>(size));
    if (scope == DigestScope::kCode) {
      source += text.substr(overlap);
    } else {
      hasher.add_bytes(text.substr(overlap));
    }
    if (overlap == 0) is_program = text.starts_with(ELFMAG);
    has_pragma = has_pragma || (!is_program && may_have_dependency_pragma(text));
    overlap = std::min(text.size(), kLongestDependencyPragma);
    std::memmove(buffer, buffer + (text.size() - overlap), overlap);
  }
  if (size < 0) return std::nullopt;
  return FileState{hasher.add_bytes(without_closing_comments(source)).finish(), identity,
                   has_pragma};
}

std::optional<FileState> read_state(const std::string& path, DigestScope scope) {
  const Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat before {};
  struct stat after {};
  if (!file || ::fstat(file.get(), &before) != 0) return std::nullopt;
  const std::optional<FileState> state = read_content(file.get(), identity_of(before), scope);
  if (::fstat(file.get(), &after) != 0 || identity_of(before) != identity_of(after)) {
    return std::nullopt;
  }
  return state;
}

Digest digest_of_listing(const std::string& folder) {
  Words names = list_folder(folder);
  std::sort(names.begin(), names.end());
  return Hasher().add_field("folder").add_field(join(names, "/")).finish();
}

std::int64_t read_clock(clockid_t clock) {
  timespec now{};
  ::clock_gettime(clock, &now);
  return to_nanoseconds(now);
}

}  // namespace

bool has_settled(const FileIdentity& file) {
  return file.changed_ns < file_clock_ns() - kSettledAfterNs &&
         file.changed_ns > kEarliestRealTimeNs;
}

std::int64_t exact_clock_ns() { return read_clock(CLOCK_REALTIME); }

std::int64_t next_tick_after(std::int64_t exact_ns) {
  for (int waits = 0; waits < 20 && file_clock_ns() <= exact_ns; ++waits) ::poll(nullptr, 0, 1);
  return file_clock_ns();
}

FileDigests::FileDigests(const std::string& table) : table_(open_private_file(table)) {
  if (!table_) table_ = Fd(::memfd_create("digests", MFD_CLOEXEC));
}

std::optional<FileState> FileDigests::state_of(const std::string& path, DigestScope scope) const {
  struct stat info {};
  if (::stat(path.c_str(), &info) != 0) return std::nullopt;
  const FileIdentity identity = identity_of(info);
  if (S_ISDIR(info.st_mode)) return FileState{digest_of_listing(path), identity};
  if (!S_ISREG(info.st_mode)) return std::nullopt;
  // In a team folder, the digest may be from somebody who can read more than this user.
  static const uid_t user = ::geteuid();
  const mode_t needed = info.st_uid == user ? S_IRUSR : S_IRGRP | S_IROTH;
  if ((info.st_mode & needed) != needed && ::access(path.c_str(), R_OK) != 0) return std::nullopt;

  if (const auto known = remembered_state(table_.get(), identity, scope)) return known;
  // In a new environment, every thread comes to the same compilers and headers at the same time.
  static std::array<std::mutex, 64> readers;
  const std::scoped_lock lock(readers[identity.inode % readers.size()]);
  if (const auto known = remembered_state(table_.get(), identity, scope)) return known;

  const bool was_settled = has_settled(identity);
  const std::optional<FileState> state = read_state(path, scope);
  if (state && was_settled && state->identity == identity) {
    const Slot slot{state->digest, check_of(*state, scope)};
    [[maybe_unused]] const ssize_t written =
        ::pwrite(table_.get(), &slot, sizeof slot, place_of(state->identity, scope));
  }
  return state;
}

}  // namespace cubake
