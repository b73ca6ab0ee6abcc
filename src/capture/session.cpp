#include "capture/session.h"

#include <fcntl.h>

#include "capture/launch.h"
#include "capture/roles.h"
#include "capture/socket.h"
#include "capture/variables.h"
#include "support/error.h"
#include "support/files.h"
#include "support/installation.h"

namespace cubake {
namespace {

// Paths in LD_PRELOAD and PYTHONPATH cannot be quoted, and the loader expands `$`.
bool fits_in_a_list(std::string_view path) { return path.find_first_of(" :$") == path.npos; }

std::string listable_helpers_folder(const std::string& launch_folder) {
  std::string helpers = folder_of(helper_path("cubake-client"));
  for (const std::string_view name : {kLibraryName, kClientName}) {
    const std::string path = helpers + name.data();
    if (!exists(path)) throw Error("cubake is not fully installed: " + path + " is missing");
  }
  if (fits_in_a_list(helpers)) return helpers;
  std::string link = join_path(launch_folder, "helpers");
  if (fits_in_a_list(link) && (::symlink(helpers.c_str(), link.c_str()) == 0 || errno == EEXIST)) {
    return link;
  }
  // Stays open for as long as this process lives.
  const int descriptor = ::open(helpers.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) throw system_error("cannot open " + helpers);
  return "/proc/" + std::to_string(::getpid()) + "/fd/" + std::to_string(descriptor);
}

Environment with_ninja_on_path(const Command& command) {
  const std::string path(command.env.find("PATH").value_or("/bin:/usr/bin"));
  const std::string ours = bin_folder();
  if (find_program("ninja", path, command.cwd) || contains(ours, ":") ||
      !is_executable(join_path(ours, "ninja"))) {
    return command.env;
  }
  return command.env.with("PATH", path + ":" + ours);
}

Command captured(Command command, const Launch& launch) {
  std::vector<const char*> argv;
  for (const std::string& word : command.argv) argv.push_back(word.c_str());
  argv.push_back(nullptr);
  const Role role = role_of(command.program, argv.data());

  command.env = without_capture(command.env);
  if (role == Role::kUnwatched) return command;
  command.env = with_capture(command.env, launch);
  if (goes_to_client(role)) {
    command.env = command.env.with(kCallVariable, static_cast<char>(role) + command.program);
    command.program = launch.helpers + kClientName.data();
  }
  return command;
}

}  // namespace

Command under_capture(const Command& command, const CaptureOptions& options) {
  return captured(
      {command.program, command.argv, command.cwd, with_ninja_on_path(command)},
      {options.folder, listable_helpers_folder(options.folder), options.jobs, options.width});
}

std::optional<Command> join_running_launch(const Command& command) {
  const std::optional<Launch> launch = launch_of(command.env);
  if (!launch || !connect_to_engine(launch->folder)) return std::nullopt;
  return captured(command, *launch);
}

}  // namespace cubake
