#include "expiry/dates.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/error.h"
#include "support/fd.h"
#include "support/file_identity.h"
#include "support/files.h"

namespace cubake {
namespace {

// 2 January 1980: a zip file takes no earlier date.
constexpr time_t kLongAgo = 315'619'200;
constexpr time_t kDay = 86'400;

std::string list_in(const std::string& launch_folder) {
  return join_path(launch_folder, "expiring-outputs");
}

}  // namespace

std::int64_t change_time_of(const std::string& path) {
  return is_regular_file(path) ? identity_at(path).value_or(FileIdentity{}).changed_ns : 0;
}

void backdate_if_written(const std::string& path, std::int64_t changed_ns) {
  if (change_time_of(path) == changed_ns) return;
  // To ninja's `restat`, the same time twice means that nothing has changed.
  timespec now{};
  ::clock_gettime(CLOCK_REALTIME, &now);
  const timespec times[] = {{0, UTIME_OMIT}, {kLongAgo + now.tv_sec % kDay, now.tv_nsec}};
  ::utimensat(AT_FDCWD, path.c_str(), times, 0);
}

bool is_newer_than_backdated(const std::string& path) {
  const std::optional<FileIdentity> file = identity_at(path);
  return !file || file->modified_ns > (kLongAgo + kDay) * kNanosecondsPerSecond;
}

void list_expiring_outputs(const std::string& launch_folder, const Words& paths) {
  std::string entries;
  for (const std::string& path : paths)
    entries += path + '\0' + std::to_string(change_time_of(path)) + '\0';
  const std::string list = list_in(launch_folder);
  const Fd file(::open(list.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
  if (!file || !write_all(file.get(), entries)) throw system_error("cannot write " + list);
}

void backdate_expiring_outputs(const std::string& launch_folder) {
  const std::string entries = try_read_file(list_in(launch_folder)).value_or("");
  const std::vector<std::string_view> fields = split(entries, '\0');
  for (size_t i = 0; i + 1 < fields.size(); i += 2) {
    backdate_if_written(std::string(fields[i]),
                        parse_number<std::int64_t>(fields[i + 1]).value_or(0));
  }
}

// If the depfile were a target too, make might remake it for ever.
bool has_expirable_depfile(const Compile& compile) {
  if (!compile.depfile || compile.depfile->path.empty()) return false;
  return !contains(compile.depfile->target, base_name(compile.depfile->path));
}

void expire_with_this_process(const std::string& depfile) {
  if (!is_regular_file(depfile)) return;
  const std::string process = "/proc/" + std::to_string(::getpid());
  std::string text = read_file(depfile) + '\n';
  // CMake reads only the first rule.
  size_t end = text.find('\n');
  while (end > 0 && end + 1 < text.size() && text[end - 1] == '\\') end = text.find('\n', end + 1);
  text.insert(end, " \\\n    " + process);
  write_file(depfile, text + process + ":\n");
}

}  // namespace cubake
