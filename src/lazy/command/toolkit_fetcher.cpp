#include "lazy/command/toolkit_fetcher.h"

#include <fmt/format.h>

#include "supply/fetch.h"
#include "support/error.h"
#include "support/files.h"
#include "support/installation.h"
#include "support/process.h"

namespace cubake::lazy {

std::string ToolkitFetcher::fetch(const std::string& release, StepContext& context) {
  const std::scoped_lock lock(mutex_);
  std::string root = supply::folder_of_release(release, env_);
  if (is_executable(root + "/bin/nvcc")) return root;
  if (settings_.toolkit != "auto") throw Error("--toolkit forbids that");
  if (failures_.contains(release)) throw Error(failures_[release]);
  if (context.stopped()) throw Error("it was interrupted");

  if (!settings_.quiet) complain(fmt::format("fetching CUDA {} into {}", release, root));
  const std::string helper = helper_path("cubake-supply");
  const Outcome outcome =
      run_captured({helper, {helper, "release", release}, current_folder(), env_},
                   {.on_group = [&](pid_t group) { context.set_process_group(group); }});
  if (outcome.status.ok()) return root;
  const std::string_view line = trim(outcome.err);
  if (line.empty()) throw Error("it was interrupted");
  throw Error(failures_[release] = line.substr(line.find(' ') + 1));
}

}  // namespace cubake::lazy
