// cubake-supply asks and runs installers for the Python hook and for lazy kernels.
//
// `cubake-supply target` prints the fields of `print_target`, each ended by a NUL. It prints
// nothing outside a build, or if the installer fills no environment.
//
// `cubake-supply install REQUIREMENT PYTHON FOLDER` installs packages into a new folder.
//
// `cubake-supply release VERSION` fetches the tools of a lazy library into the store.

#include <fmt/format.h>

#include <csignal>

#include "capture/session.h"
#include "supply/fetch.h"
#include "supply/installer.h"
#include "supply/target_torch.h"
#include "support/error.h"
#include "support/files.h"

namespace cubake::supply {
namespace {

void print_target() {
  const std::optional<RunningInstaller> installer = find_running_installer();
  if (!installer || installer->package_folder.empty()) return;
  const std::optional<Python> python = target_of(*installer);
  if (!python) return;
  for (const std::string& field :
       Words{installer->package_folder, python->program, python->site_packages,
             python->torch_folder, python->torch ? python->torch->version : "",
             join(torch_wanted_by(*installer), "\n"), upgrades_torch(*installer) ? "upgrades" : "",
             installer->has("--no-deps") ? "no deps" : ""}) {
    fmt::print("{}{}", field, '\0');
  }
}

}  // namespace
}  // namespace cubake::supply

int main(int argc, char** argv) try {
  using namespace cubake;
  ::signal(SIGCHLD, SIG_DFL);  // If it were ignored, no tool's exit status could be read.
  const Words words(argv + 1, argv + argc);
  if (words == Words{"target"}) {
    supply::print_target();
  } else if (words.size() == 4 && words[0] == "install") {
    const TemporaryFolder work(folder_of(words[3]));
    supply::install_into(work / "packages", {words[1]}, words[2], work.path(),
                         without_capture(Environment::current()));
    move_file(work / "packages", words[3]);
  } else if (words.size() == 2 && words[0] == "release") {
    supply::fetch_release(words[1], without_capture(Environment::current()), [](auto&) {});
  } else {
    throw Error("cubake-supply is for cubake's own use; run `cubake COMMAND`");
  }
  return 0;
} catch (const std::exception& error) {
  cubake::complain(error.what());
  return 2;
}
