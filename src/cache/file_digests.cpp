#include "cache/file_digests.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <mutex>

#include "cache/fields.h"
#include "support/files.h"
#include "support/text.h"
#include "support/units.h"
#include "system/private_files.h"

namespace cubake {
namespace {

struct Slot {
  Digest digest;
  Digest check;  ///< Of the identity, the scope and the digest.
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

Digest check_of(const FileIdentity& file, DigestScope scope, const Digest& digest) {
  thread_local Hasher hasher;
  return hasher.add_bytes({reinterpret_cast<const char*>(&file), sizeof file})
      .add_bytes({reinterpret_cast<const char*>(&scope), sizeof scope})
      .add_bytes(bytes_of(digest))
      .finish();
}

std::optional<Digest> read_digest(int file, DigestScope scope) {
  if (scope == DigestScope::kInterface) {
    if (std::optional<Digest> digest = digest_of_interface(file)) return digest;
  }
  Hasher hasher;
  std::string source;
  char buffer[1 << 16];
  ssize_t size = 0;
  while ((size = ::read(file, buffer, sizeof buffer)) > 0) {
    if (scope == DigestScope::kCode) {
      source.append(buffer, size);
    } else {
      hasher.add_bytes({buffer, static_cast<size_t>(size)});
    }
  }
  if (size < 0) return std::nullopt;
  return hasher.add_bytes(without_closing_comments(source)).finish();
}

std::optional<FileState> read_state(const std::string& path, DigestScope scope) {
  const Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat before {};
  struct stat after {};
  if (!file || ::fstat(file.get(), &before) != 0) return std::nullopt;
  const std::optional<Digest> digest = read_digest(file.get(), scope);
  if (!digest || ::fstat(file.get(), &after) != 0 || identity_of(before) != identity_of(after)) {
    return std::nullopt;
  }
  return FileState{*digest, identity_of(after)};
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

  Slot slot;
  const auto is_remembered = [&] {
    return ::pread(table_.get(), &slot, sizeof slot, place_of(identity, scope)) == sizeof slot &&
           slot.check == check_of(identity, scope, slot.digest);
  };
  if (is_remembered()) return FileState{slot.digest, identity};
  // In a new environment, every thread comes to the same compilers and headers at the same time.
  static std::array<std::mutex, 64> readers;
  const std::scoped_lock lock(readers[identity.inode % readers.size()]);
  if (is_remembered()) return FileState{slot.digest, identity};

  const bool was_settled = has_settled(identity);
  const std::optional<FileState> state = read_state(path, scope);
  if (state && was_settled && state->identity == identity) {
    slot = {state->digest, check_of(state->identity, scope, state->digest)};
    [[maybe_unused]] const ssize_t written =
        ::pwrite(table_.get(), &slot, sizeof slot, place_of(state->identity, scope));
  }
  return state;
}

}  // namespace cubake
