#include "support/mirror/mirror.h"

#include <filesystem>

#include "support/error.h"
#include "support/files.h"
#include "support/mirror/variable.h"
#include "support/preloading.h"

namespace cubake {

Command with_mirror(Command command, const std::string& root, const std::string& model) {
  namespace fs = std::filesystem;
  const std::string mirror = root + command.cwd;
  make_folders(mirror);
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(model)) {
    if (entry.is_directory()) make_folders(mirror + entry.path().string().substr(model.size()));
  }
  command.env = command.env.with(kMirrorVariable, root);
  return command;
}

Command without_mirror(Command command) {
  command.env = command.env.without(kMirrorVariable);
  return command;
}

// A step may inherit the variable and yet run elsewhere, as in its work folder.
std::string working_folder(const Command& command) {
  const std::string root = command.env.get(kMirrorVariable);
  return !root.empty() && exists(root + command.cwd) ? root + command.cwd : command.cwd;
}

bool has_mirror(const Command& command) { return working_folder(command) != command.cwd; }

Command entering_mirror(const Command& command) {
  static const PreloadedLibrary library("libcubake-mirror.so");
  if (!library.is_installed()) throw Error("cubake's library for mirrors is missing");
  Environment env = library.added_to(command.env);
  // A shell would look for the folder that PWD names, and its absence would count as an input. But
  // gcc's specs files may need the variable.
  if (env.get("PWD") == command.cwd && !contains(join(command.argv, " "), "-specs"))
    env = env.without("PWD");
  return {command.program, command.argv, working_folder(command), env};
}

}  // namespace cubake
