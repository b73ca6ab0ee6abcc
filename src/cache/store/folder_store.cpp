#include "cache/store/folder_store.h"

#include <fcntl.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <ctime>

#include "cache/store/entry.h"
#include "cache/store/range_lock.h"
#include "support/error.h"
#include "support/file_identity.h"
#include "support/files.h"
#include "support/text.h"
#include "system/private_files.h"

namespace cubake {
namespace {

constexpr Bytes kBlock = 4096;
constexpr std::int64_t kLostTotal = std::int64_t{1} << 60;
constexpr std::int64_t kAbandonedAfterSeconds = 3600;
// The bytes of the `size` file that are locked to change it, and to evict.
constexpr off_t kTotalLock = 0;
constexpr off_t kEvictionLock = 1;

Bytes in_blocks(Bytes size) { return (size + kBlock - 1) / kBlock * kBlock; }

std::optional<Digest> key_named(std::string_view hex) {
  Digest key;
  if (hex.size() != 2 * key.bytes.size()) return std::nullopt;
  for (size_t i = 0; i < key.bytes.size(); ++i) {
    std::from_chars(&hex[2 * i], &hex[2 * i] + 2, key.bytes[i], 16);
  }
  return key.hex() == hex ? std::optional(key) : std::nullopt;
}

}  // namespace

bool is_unfinished_file(std::string_view name) {
  return name.starts_with(".cubake-") && name.size() == std::string_view(".cubake-XXXXXX").size();
}

std::string FolderStore::path_of(const Digest& key) const {
  return join_path(folder_, key.hex().insert(2, "/"));
}

std::optional<std::string> FolderStore::peek(const Digest& key) const {
  const std::optional<std::string> entry = try_read_file(path_of(key), kLargestEntry);
  return entry ? open_entry(key, *entry) : std::nullopt;
}

std::optional<std::string> FolderStore::get(const Digest& key) {
  std::optional<std::string> bytes = peek(key);
  if (bytes) ::utimensat(AT_FDCWD, path_of(key).c_str(), nullptr, AT_SYMLINK_NOFOLLOW);
  return bytes;
}

bool FolderStore::put(const Digest& key, std::string_view bytes) {
  const std::string path = path_of(key);
  try {
    make_private_folders(folder_of(path));
    const std::string entry = seal_entry(key, bytes);
    if (entry.size() > limit_) return false;
    struct stat old {};
    ::lstat(path.c_str(), &old);
    // Counted first: a kill can then only make the total too high, which the next listing mends.
    const std::int64_t total = add_to_total(in_blocks(entry.size()) - in_blocks(old.st_size));
    write_private_file(path, entry);
    if (static_cast<Bytes>(total) > limit_) trim_if_full();
    return true;
  } catch (const Error& error) {
    const std::scoped_lock lock(mutex_);
    // A folder goes missing when somebody clears the cache.
    if (write_problem_.empty() && error.code() != ENOENT) write_problem_ = error.what();
    return false;
  }
}

std::string FolderStore::write_problem() const {
  const std::scoped_lock lock(mutex_);
  return write_problem_;
}

std::vector<Digest> FolderStore::keys_used_since(std::int64_t time_ns) const {
  std::vector<Digest> keys;
  for (const Listed& file : list()) {
    if (file.key && file.used_ns >= time_ns) keys.push_back(*file.key);
  }
  return keys;
}

std::int64_t FolderStore::add_to_total(std::int64_t change) {
  RangeLock lock(join_path(folder_, "size"), kTotalLock, 1);
  if (lock.fd() < 0) return 0;
  for (int tries = 0; tries < 100 && !lock.try_lock(); ++tries) ::poll(nullptr, 0, 1);
  std::array<std::int64_t, 2>
      stored{};  // The file holds the total and its complement, so that damage is noticed.
  const bool intact = ::pread(lock.fd(), stored.data(), sizeof stored, 0) == sizeof stored &&
                      stored[0] == ~stored[1] && stored[0] >= 0 && stored[0] < 2 * kLostTotal;
  const std::int64_t total = std::max<std::int64_t>(0, (intact ? stored[0] : kLostTotal) + change);
  stored = {total, ~total};
  // With no room even for this, listing the cache at every turn would not help.
  return ::pwrite(lock.fd(), stored.data(), sizeof stored, 0) == sizeof stored ? total : 0;
}

std::vector<FolderStore::Listed> FolderStore::list() const {
  std::vector<Listed> files;
  struct stat info {};
  for (const std::string& shard : list_folder(folder_)) {
    const std::string folder = join_path(folder_, shard);
    if (shard.size() != 2 || ::lstat(folder.c_str(), &info) != 0 || !S_ISDIR(info.st_mode))
      continue;
    for (const std::string& name : list_folder(folder)) {
      Listed file{join_path(folder, name), key_named(shard + name)};
      if (!file.key && !is_unfinished_file(name)) continue;
      if (::lstat(file.path.c_str(), &info) != 0 || !S_ISREG(info.st_mode)) continue;
      file.size = in_blocks(info.st_size);
      file.used_ns = to_nanoseconds(info.st_mtim);
      files.push_back(std::move(file));
    }
  }
  return files;
}

/// `should_remove` is given a file and the size of all that are left.
template <typename Choose>
Holdings FolderStore::remove_oldest_first(Choose should_remove) {
  const std::int64_t believed = add_to_total(0);
  std::vector<Listed> files = list();
  std::sort(files.begin(), files.end(),
            [](const Listed& a, const Listed& b) { return a.used_ns < b.used_ns; });
  Bytes left = 0;
  for (const Listed& file : files) left += file.size;

  const std::int64_t abandoned =
      (std::time(nullptr) - kAbandonedAfterSeconds) * kNanosecondsPerSecond;
  Holdings removed;
  for (const Listed& file : files) {
    const bool goes = (!file.key && file.used_ns < abandoned) || should_remove(file, left);
    if (!goes || ::unlink(file.path.c_str()) != 0) continue;
    left -= file.size;
    removed.size += file.size;
    removed.entries += file.key ? 1 : 0;
  }
  add_to_total(static_cast<std::int64_t>(left) - believed);
  return removed;
}

void FolderStore::trim_if_full() {
  if (static_cast<Bytes>(add_to_total(0)) <= limit_) return;
  RangeLock lock(join_path(folder_, "size"), kEvictionLock, 1);
  if (lock.try_lock()) trim();
}

Holdings FolderStore::trim() {
  return remove_oldest_first([&](const Listed&, Bytes left) { return left > limit_ / 10 * 9; });
}

Holdings FolderStore::remove_damaged() {
  return remove_oldest_first([](const Listed& file, Bytes) {
    const std::optional<std::string> entry =
        file.key ? try_read_file(file.path, kLargestEntry) : std::nullopt;
    return entry && !open_entry(*file.key, *entry);
  });
}

Holdings FolderStore::clear() {
  const Holdings removed = remove_oldest_first([](const Listed&, Bytes) { return true; });
  for (const std::string& shard : list_folder(folder_)) {
    if (shard.size() == 2 && shard.find_first_not_of("0123456789abcdef") == shard.npos) {
      ::rmdir(join_path(folder_, shard).c_str());
    }
  }
  return removed;
}

Holdings FolderStore::count() const {
  Holdings tally;
  for (const Listed& file : list()) {
    tally.entries += file.key ? 1 : 0;
    tally.size += file.size;
  }
  return tally;
}

}  // namespace cubake
