#include "capture/client/installers.h"

#include <fmt/format.h>
#include <unistd.h>

#include "capture/client/child.h"
#include "capture/variables.h"
#include "supply/stale_builds.h"
#include "support/error.h"
#include "support/files.h"

namespace cubake {

ExitStatus run_installer(const Command& command, const Launch& launch) {
  const std::string notes = join_path(launch.folder, fmt::format("builds-of-{}", ::getpid()));
  const auto captured = [&](Command plain) {
    plain.env = with_capture(plain.env, launch).with(kBuildNotesVariable, notes);
    return plain;
  };
  const std::optional<supply::RunningInstaller> installer = supply::as_installer(command);
  if (!installer) become(captured(command));

  supply::StaleBuilds builds(*installer, notes);
  const ExitStatus status = run_in_own_place(captured(command)).status;
  // The status of `uv run` is its program's, which may have failed for this very reason.
  const bool has_run_program = installer->is_uv && installer->has("run");
  if (has_run_program ? status.signal != 0 : !status.ok()) return status;

  const Words stale = builds.find();
  if (stale.empty()) return status;
  for (const Command& remedy : builds.commands_to_rebuild(stale)) {
    Command second = captured(remedy);
    second.env = second.env.with(kSecondRunVariable, "1");
    if (const ExitStatus again = run_in_own_place(second).status; !again.ok()) return again;
  }
  if (!builds.find().empty()) complain("the installer takes a ready-made wheel; choose another");
  if (has_run_program) throw Error("the program ran with the old build, so run it again");
  return status;
}

}  // namespace cubake
