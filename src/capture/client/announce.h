#pragma once
// Look-ahead's compiles are written down as they come and sent in one burst, so that
// the engine can choose among them all.

#include <string>

#include "capture/protocol.h"

namespace cubake {

/// During look-ahead, `build_temp` is the real one's absolute path, under `scratch`.
struct LookAheadFolders {
  std::string scratch;
  std::string scratch_build_temp;  ///< Both as the build spells them: relative, as a rule.
  std::string real_build_temp;
};

/// Writes `request` down in `scratch` if it compiles a source into there.
void record_announcement(const Request& request, const std::string& scratch);
/// What the real build will run in place of `command`, which look-ahead saw.
Command as_in_real_build(Command command, const LookAheadFolders& folders);
/// Sends, and forgets, what has been written down. `early_package` is the package's folder during
/// early look-ahead, and otherwise empty.
void send_announcements(const LookAheadFolders& folders, const std::string& early_package,
                        const std::string& launch_folder);

}  // namespace cubake
