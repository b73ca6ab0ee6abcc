#include "system/scratch.h"

#include <fmt/format.h>
#include <linux/magic.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "support/error.h"
#include "support/files.h"

namespace cubake {
namespace {

constexpr Bytes kAmpleScratch = 2 * kGiB;
constexpr Bytes kLeastScratch = 64 * kMiB;  // One torch source's intermediate files.

}  // namespace

std::optional<Bytes> room_in(const std::string& folder) {
  struct statvfs info {};
  if (::access((folder + "/.").c_str(), W_OK | X_OK) != 0) return std::nullopt;
  if (::statvfs(folder.c_str(), &info) != 0) return std::nullopt;
  if (info.f_blocks == 0) return kAmpleScratch;  // It has no set size.
  if (info.f_files != 0 && info.f_favail == 0) return 0;
  return Bytes{info.f_bavail} * info.f_frsize;
}

std::string choose_scratch_parent(const Environment& env, const std::string& cache_dir) {
  const std::string preferred = env.get("TMPDIR").empty() ? "/tmp" : env.get("TMPDIR");
  std::string roomiest;
  Bytes most_room = 0;
  for (const std::string& folder : Words{preferred, "/tmp", "/var/tmp", cache_dir}) {
    const std::optional<std::string> path = real_path(folder);
    const Bytes room = path ? room_in(*path).value_or(0) : 0;
    if (room >= kAmpleScratch) return *path;
    if (room > most_room) {
      most_room = room;
      roomiest = *path;
    }
  }
  if (most_room >= kLeastScratch) return roomiest;
  const std::optional<Bytes> room = room_in(preferred);
  throw Error(fmt::format("{} {}, and no other temporary folder has {}; set TMPDIR to one that has",
                          printable(preferred),
                          room ? "is full (" + format_size(*room) + " free)" : "cannot be written",
                          format_size(kLeastScratch)));
}

bool is_in_memory(const std::string& folder) {
  struct statfs info {};
  if (::statfs(folder.c_str(), &info) != 0) return false;
  const auto type = static_cast<std::uint32_t>(info.f_type);
  return type == TMPFS_MAGIC || type == RAMFS_MAGIC;
}

}  // namespace cubake
