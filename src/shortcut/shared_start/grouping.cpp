#include "shortcut/shared_start/grouping.h"

#include "support/digest.h"
#include "support/files.h"

namespace cubake {
namespace {

/// The part of an argument that is a path, if any part is.
std::string_view path_in(std::string_view word) {
  for (const std::string_view option :
       {"-I", "-B", "-isystem", "-iquote", "-idirafter", "-iprefix", "-isysroot"}) {
    if (word.starts_with(option)) return word.substr(option.size());
  }
  return word.starts_with('-') ? word.substr(word.find('=') + 1) : word;
}

// apex, for one, compiles each extension in a folder of its own, and names every file in full.
bool uses_current_folder(const Step& step, const Words& words) {
  return std::any_of(words.begin(), words.end(), [&](const std::string& word) {
    const std::string_view path = path_in(word);
    return !path.empty() && !path.starts_with('/') && exists(join_path(step.command.cwd, path));
  });
}

}  // namespace

bool marks_current_folder(const Words& preprocessor_flags) {
  return std::any_of(preprocessor_flags.begin(), preprocessor_flags.end(), [](const auto& flag) {
    return starts_with_any(flag, {"-g", "-fworking-directory"});
  });
}

std::string family_of(const Step& step, const Words& flags, const Words& options) {
  Hasher hasher;
  hasher.add_field(step.command.program).add_field(step.target);
  if (uses_current_folder(step, flags + options + Words{step.source})) {
    hasher.add_field(step.command.cwd);
  }
  for (const std::string& flag : flags)
    hasher.add_field(replace_all(flag, step.work_folder, "WORK"));
  Words variables = step.command.env.entries();
  std::sort(variables.begin(), variables.end());
  for (const std::string& variable : variables) {
    // Shells, make and cubake set these anew for each command.
    if (!starts_with_any(variable,
                         {"_=", "SHLVL=", "PWD=", "OLDPWD=", "MAKE", "MFLAGS=", "CUBAKE_"})) {
      hasher.add_field(variable);
    }
  }
  return hasher.finish().hex();
}

Cut best_cut(std::vector<size_t> common, const std::function<double(size_t)>& work, double making) {
  std::sort(common.rbegin(), common.rend());
  Cut best;
  for (size_t peers = 1; peers <= common.size() && common[peers - 1] > 0; ++peers) {
    const size_t length = common[peers - 1];
    const double saving = work(length) * (1 - making / static_cast<double>(peers + 1));
    if (saving > best.saving) best = {length, saving};
  }
  return best;
}

}  // namespace cubake
