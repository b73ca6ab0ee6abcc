#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <ctime>
#include <optional>
#include <string>

namespace cubake {

/// Tells one state of a file from another without reading it. A user can set the time of
/// modification back, but not the time of change.
struct FileIdentity {
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  std::int64_t size = 0;
  std::int64_t modified_ns = 0;
  std::int64_t changed_ns = 0;

  bool operator==(const FileIdentity&) const = default;
};

constexpr std::int64_t kNanosecondsPerSecond = 1'000'000'000;

inline std::int64_t to_nanoseconds(const timespec& time) {
  // Unsigned, so that an absurd time wraps.
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(time.tv_sec) * kNanosecondsPerSecond +
                                   static_cast<std::uint64_t>(time.tv_nsec));
}

inline FileIdentity identity_of(const struct stat& info) {
  return {info.st_dev, info.st_ino, info.st_size, to_nanoseconds(info.st_mtim),
          to_nanoseconds(info.st_ctim)};
}

/// Follows links.
inline std::optional<FileIdentity> identity_at(const std::string& path) {
  struct stat info {};
  return ::stat(path.c_str(), &info) == 0 ? std::optional(identity_of(info)) : std::nullopt;
}

/// The time that a file would get now.
inline std::int64_t file_clock_ns() {
  timespec now{};
  ::clock_gettime(CLOCK_REALTIME_COARSE, &now);
  return to_nanoseconds(now);
}

}  // namespace cubake
