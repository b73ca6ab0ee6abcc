#include "executor/input_stamp.h"

#include <fmt/format.h>

#include "support/files.h"
#include "support/mirror/mirror.h"

namespace cubake {
namespace {

constexpr const char* kFolderMark = "/././";
constexpr std::string_view kAbsentState = "absent";
constexpr std::string_view kAnyFolder = "a folder";
constexpr std::string_view kFolderOrAbsent = "a folder or absent";

std::string state_text(const FileIdentity& file) {
  return fmt::format("{} {} {} {} {}", file.device, file.inode, file.size, file.modified_ns,
                     file.changed_ns);
}

std::string present_state(const std::string& path) {
  const std::optional<FileIdentity> file =
      path.ends_with(kFolderMark) ? folder_at(path) : identity_at(path);
  return file ? state_text(*file) : std::string(kAbsentState);
}

bool is_in_state(const std::string& path, std::string_view state) {
  if (state != kAnyFolder && state != kFolderOrAbsent) return present_state(path) == state;
  return folder_at(path) || (state == kFolderOrAbsent && !exists(path));
}

}  // namespace

void write_input_stamp(const std::string& path, const Compile& compile, const Accesses& accesses) {
  std::string stamp;
  const auto add = [&](const std::string& file, std::string_view state) {
    stamp.append(file).append(1, '\0').append(state).append(1, '\0');
  };
  for (const std::string& file : accesses.read) {
    const auto found = accesses.identities.find(file);
    add(file, found != accesses.identities.end() ? state_text(found->second) : "unknown");
  }
  const auto is_in_mirror = [mirror = has_mirror(compile.original)](const std::string& file) {
    return mirror && !file.starts_with('/');
  };
  for (const auto& [folder, identity] : accesses.folders) {
    if (is_in_mirror(folder)) {
      // It was empty, and each name that was sought in it is among the absent ones.
      add(folder, warns_of_missing_folders(compile) ? kAnyFolder : kFolderOrAbsent);
    } else {
      // The ending marks a folder whose content does not matter.
      add(folder + kFolderMark, state_text(identity));
    }
  }
  for (const std::string& file : accesses.written) {
    if (is_in_mirror(file)) add(file, "unknown");
  }
  for (const std::string& file : accesses.absent) add(file, kAbsentState);
  for (const std::string& program : accesses.programs) add(program, present_state(program));
  write_file(path, stamp);
}

std::optional<std::string> first_changed_input(const std::string& path, const std::string& cwd) {
  const auto stamp = try_read_file(path);
  if (!stamp) return "an unknown input";
  const std::vector<std::string_view> fields = split(*stamp, '\0');
  for (size_t i = 0; i + 1 < fields.size(); i += 2) {
    if (!is_in_state(join_path(cwd, fields[i]), fields[i + 1]))
      return replace_all(fields[i], kFolderMark, "/");
  }
  return std::nullopt;
}

}  // namespace cubake
