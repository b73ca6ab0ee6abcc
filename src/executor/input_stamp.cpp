#include "executor/input_stamp.h"

#include <fmt/format.h>

#include <map>

#include "support/files.h"
#include "support/mirror/mirror.h"

namespace cubake {
namespace {

// The ending marks a folder whose content does not matter.
constexpr const char* kFolderMark = "/././";
constexpr std::string_view kAbsentState = "absent";
constexpr std::string_view kUnknownState = "unknown";
// A mirror's folder is empty, and each name that was sought in it is among the absent ones. So any
// real folder can take its place. Unless the compiler warns of that, the folder may also be absent.
constexpr std::string_view kAnyFolder = "any ";
constexpr std::string_view kAnyOrNoFolder = "any or none ";

std::string state_text(const FileIdentity& file) {
  return fmt::format("{} {} {} {} {}", file.device, file.inode, file.size, file.modified_ns,
                     file.changed_ns);
}

std::string present_state(const std::string& path) {
  const std::optional<FileIdentity> file =
      path.ends_with(kFolderMark) ? folder_at(path) : identity_at(path);
  return file ? state_text(*file) : std::string(kAbsentState);
}

class StampCheck {
 public:
  bool holds(const std::string& path, std::string_view state) {
    const std::string present = present_state(path);
    if (present == kAbsentState) return state == present || state.starts_with(kAnyOrNoFolder);
    if (present != state && !state.starts_with(kAnyFolder)) return false;
    // Compilers drop an include folder that is the same as another, so two must not become one.
    return !path.ends_with(kFolderMark) || folders_.emplace(present, state).first->second == state;
  }

 private:
  std::map<std::string, std::string_view> folders_;  ///< The stamped state, by the present one.
};

}  // namespace

void write_input_stamp(const std::string& path, const Compile& compile, const Accesses& accesses) {
  std::string stamp;
  const auto add = [&](const std::string& file, std::string_view state) {
    stamp.append(file).append(1, '\0').append(state).append(1, '\0');
  };
  const auto is_in_mirror = [mirror = has_mirror(compile.original)](const std::string& file) {
    return mirror && !file.starts_with('/');
  };
  for (const std::string& file : accesses.read) {
    const auto found = accesses.identities.find(file);
    add(file, found != accesses.identities.end() ? state_text(found->second) : kUnknownState);
  }
  const std::string mirror_mark(warns_of_missing_folders(compile) ? kAnyFolder : kAnyOrNoFolder);
  for (const auto& [folder, identity] : accesses.folders)
    add(folder + kFolderMark, (is_in_mirror(folder) ? mirror_mark : "") + state_text(identity));
  for (const std::string& file : accesses.written) {
    if (is_in_mirror(file)) add(file, kUnknownState);
  }
  for (const std::string& file : accesses.absent) add(file, kAbsentState);
  for (const std::string& program : accesses.programs) add(program, present_state(program));
  write_file(path, stamp);
}

std::optional<std::string> first_changed_input(const std::string& path, const std::string& cwd) {
  const auto stamp = try_read_file(path);
  if (!stamp) return "an unknown input";
  const std::vector<std::string_view> fields = split(*stamp, '\0');
  StampCheck check;
  for (size_t i = 0; i + 1 < fields.size(); i += 2) {
    if (!check.holds(join_path(cwd, fields[i]), fields[i + 1]))
      return replace_all(fields[i], kFolderMark, "/");
  }
  return std::nullopt;
}

}  // namespace cubake
