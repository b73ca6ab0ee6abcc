#include "executor/input_stamp.h"

#include <fmt/format.h>

#include "support/files.h"

namespace cubake {
namespace {

constexpr const char* kFolderMark = "/././";
constexpr std::string_view kAbsentState = "absent";

std::string state_text(const FileIdentity& file) {
  return fmt::format("{} {} {} {} {}", file.device, file.inode, file.size, file.modified_ns,
                     file.changed_ns);
}

std::string present_state(const std::string& path) {
  const std::optional<FileIdentity> file =
      path.ends_with(kFolderMark) ? folder_at(path) : identity_at(path);
  return file ? state_text(*file) : std::string(kAbsentState);
}

}  // namespace

void write_input_stamp(const std::string& path, const Accesses& accesses) {
  std::string stamp;
  const auto add = [&](const std::string& file, std::string_view state) {
    stamp.append(file).append(1, '\0').append(state).append(1, '\0');
  };
  for (const std::string& file : accesses.read) {
    const auto found = accesses.identities.find(file);
    add(file, found != accesses.identities.end() ? state_text(found->second) : "unknown");
  }
  // The ending marks a folder whose content does not matter.
  for (const auto& [folder, identity] : accesses.folders)
    add(folder + kFolderMark, state_text(identity));
  for (const std::string& file : accesses.absent) add(file, kAbsentState);
  for (const std::string& program : accesses.programs) add(program, present_state(program));
  write_file(path, stamp);
}

std::optional<std::string> first_changed_input(const std::string& path, const std::string& cwd) {
  const auto stamp = try_read_file(path);
  if (!stamp) return "an unknown input";
  const std::vector<std::string_view> fields = split(*stamp, '\0');
  for (size_t i = 0; i + 1 < fields.size(); i += 2) {
    if (present_state(join_path(cwd, fields[i])) != fields[i + 1])
      return replace_all(fields[i], kFolderMark, "/");
  }
  return std::nullopt;
}

}  // namespace cubake
