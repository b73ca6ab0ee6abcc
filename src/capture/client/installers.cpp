#include "capture/client/installers.h"

#include <fmt/format.h>
#include <unistd.h>

#include "capture/client/child.h"
#include "capture/variables.h"
#include "supply/stale_builds.h"
#include "support/file_identity.h"
#include "support/files.h"

namespace cubake {
namespace {

// A file with the name of the notes and this ending marks a `uv run` that has not been checked yet.
// The hook looks for it too.
constexpr const char* kUnchecked = ".unchecked";

ExitStatus rebuild(const std::vector<Command>& commands, const Launch& launch) {
  for (const Command& command : commands) {
    if (const ExitStatus status = run_installer(command, launch, true); !status.ok()) return status;
  }
  return {};
}

}  // namespace

ExitStatus run_installer(const Command& command, const Launch& launch, bool is_second_run) {
  const std::int64_t started_ns = file_clock_ns();
  const std::string notes = join_path(launch.folder, fmt::format("builds-of-{}", ::getpid()));
  Command captured = command;
  captured.env = with_capture(command.env, launch).with(kBuildNotesVariable, notes);
  if (is_second_run) captured.env = captured.env.with(kSecondRunVariable, "1");

  const std::optional<supply::RunningInstaller> installer = supply::as_installer(command);
  const bool runs_program = installer && !installer->program_to_run.empty();
  if (runs_program && exists(launch.folder)) write_file(notes + kUnchecked, "");
  // No process stands between a user's program and its caller.
  if ((!installer || runs_program) && !is_second_run) become(captured);
  const ExitStatus status = run_in_own_place(captured).status;
  if (!installer || runs_program || !status.ok()) return status;
  return rebuild(supply::commands_for_stale_builds(*installer, notes, started_ns, is_second_run),
                 launch);
}

ExitStatus check_uv_run(const Environment& env) {
  const std::string notes = env.get(kBuildNotesVariable);
  const std::optional<FileIdentity> marker = identity_at(notes + kUnchecked);
  const std::optional<Launch> launch = launch_of(env);
  std::optional<supply::RunningInstaller> installer = supply::find_running_installer();
  if (!marker || !launch || !installer || !installer->package_folder.empty() ||
      ::unlink((notes + kUnchecked).c_str()) != 0) {
    return {};
  }
  // uv has changed its folder already.
  Words& argv = installer->command.argv;
  if (const auto option = std::ranges::find(argv, "--directory"); argv.end() - option > 1)
    option[1] = ".";
  std::erase_if(argv, [](const std::string& word) { return word.starts_with("--directory="); });
  return rebuild(supply::commands_for_stale_builds(*installer, notes, marker->changed_ns,
                                                   env.find(kSecondRunVariable).has_value()),
                 *launch);
}

}  // namespace cubake
