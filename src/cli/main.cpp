#include <fmt/format.h>

#include "cache/input_record.h"
#include "capture/variables.h"
#include "cli/commands.h"
#include "cli/help.h"
#include "cli/parse.h"
#include "config/options.h"
#include "launch/launch.h"
#include "support/error.h"
#include "support/fd.h"
#include "support/files.h"
#include "support/installation.h"
#include "system/installer_folders.h"

namespace cubake::cli {
namespace {

constexpr int kUsageError = 2;

Words without_first(const Words& words) { return {words.begin() + 1, words.end()}; }

int run_subcommand(const Command& command, const std::string& parent, const Words& words,
                   const Settings& settings) {
  const std::string path = fmt::format("{} {}", parent, command.name);
  const auto [wants_help, rest] = parse_arguments(command, path, words);
  if (wants_help) return print(help_text(command, path));
  if (command.command_line) {
    *command.command_line = !rest.empty() && rest.front() == "--" ? without_first(rest) : rest;
    if (command.command_line->empty()) throw Error(fmt::format("`{}` needs a command", path));
  }
  if (command.run) return command.run(settings);
  if (const Command* next = rest.empty() ? nullptr : command.subcommand(rest.front())) {
    return run_subcommand(*next, path, without_first(rest), settings);
  }
  Words names;
  for (const Command& below : command.subcommands) names.emplace_back(below.name);
  std::string message = fmt::format("`{}` needs one of {}", path, join(names, ", "));
  if (!rest.empty()) message += fmt::format(", not '{}'", rest.front());
  if (!rest.empty() && find_option(command.name) != nullptr) {
    message += fmt::format("; for a build, write `cubake --{} {} ...`", command.name, rest.front());
  }
  throw Error(message);
}

// Empty unless a user has launched cubake here. Otherwise the folder may be that of any package.
std::string users_project(const Words& words, const Environment& env) {
  const std::string folder = real_path(".").value_or("");
  const bool is_for_a_program = env.find(kFolderVariable) || env.find(kInputRecordsVariable) ||
                                (words.size() > 1 && is_one_of(words[1], {"serve", "precompile"}) &&
                                 is_one_of(words[0], {"lazy", "background"}));
  return is_for_a_program || folder.empty() || lies_in(is_unpacked_package, folder) ? "" : folder;
}

int run(const Words& arguments) {
  GlobalOptions options;
  const Command root = root_command(options);
  auto [wants_help, words] = parse_arguments(root, "cubake", arguments);
  if (wants_help) return print(help_text(root, "cubake"));
  if (options.wants_version) return print(fmt::format("cubake {}\n", version()));

  const Environment env = Environment::current();
  const Settings settings = read_settings(env, options.flags, users_project(words, env));
  if (const Command* own = words.empty() ? nullptr : root.subcommand(words.front())) {
    return run_subcommand(*own, "cubake", without_first(words), settings);
  }
  if (!words.empty() && words.front() == "--") words = without_first(words);
  if (words.empty()) throw Error("no command was given; `cubake --help` has examples");
  return launch(settings, words, env);
}

}  // namespace
}  // namespace cubake::cli

int main(int argc, char** argv) {
  using namespace cubake;
  try {
    return cli::run(Words(argv + std::min(argc, 1), argv + argc));
  } catch (const std::exception& error) {
    complain(error.what());
    return cli::kUsageError;
  }
}
