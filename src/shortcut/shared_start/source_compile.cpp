#include "shortcut/shared_start/source_compile.h"

#include <algorithm>

#include "shortcut/shared_start/method.h"

namespace cubake {

std::string_view macro_in(std::string_view option) {
  return option.starts_with("-D") ? option.substr(2, option.find_first_of("=(") - 2) : "";
}

Words include_folders_of(const Step& step) {
  Words options;
  const Words flags = take_options(step.command.argv, options);
  Words folders;
  for (const std::string& option : options) {
    if (option.starts_with("-I")) folders.push_back(option.substr(2));
  }
  for (size_t i = 1; i < flags.size(); ++i) {
    if (is_one_of(flags[i - 1], {"-isystem", "-iquote"})) folders.push_back(flags[i]);
  }
  return folders;
}

bool has_large_preamble(const Step& step, const Preamble& preamble, size_t count) {
  const Words folders = include_folders_of(step) + Words{"/usr/local/include", "/usr/include"};
  return includes_at_least(kSmallestStart, preamble, count, folders, step.command.cwd);
}

Step preprocessing_of(Step step, const Words& options, const std::string& output) {
  Words& argv = step.command.argv;
  std::ranges::replace(argv, join_path(step.work_folder, step.outputs.front()), output);
  std::erase(argv, "-c");
  argv = argv + Words{"-E"} + options;
  return step;
}

}  // namespace cubake
