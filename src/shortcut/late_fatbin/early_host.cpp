#include "shortcut/late_fatbin/early_host.h"

#include "shortcut/late_fatbin/late_fatbin.h"
#include "support/error.h"
#include "support/files.h"
#include "support/process.h"

namespace cubake {

void EarlyHost::rewrite(Plan& plan) {
  Step& host = plan.steps.back();
  const auto bundle = std::ranges::find(plan.steps, StepKind::kBundle, &Step::kind);
  if (bundle == plan.steps.end() || !takes_fatbin_late(host) || records_sizes(host) ||
      !has_word(bundle->outputs, host.inputs.back())) {
    return;
  }
  bundle_ = *bundle;
  lacks_fatbin_ = true;
  std::erase(host.after, bundle - plan.steps.begin());
}

void EarlyHost::note_end(const Step& step) {
  if (step.kind == StepKind::kBundle) lacks_fatbin_ = false;
}

void EarlyHost::await_fatbin(StepContext& context) const {
  context.wait_without_slot([this] { return !lacks_fatbin_; });
}

std::string EarlyHost::source_without_images() const {
  const TemporaryFolder folder(bundle_.work_folder, "empty-");
  Command command = bundle_.command;
  std::erase_if(command.argv, [](const std::string& word) { return word.starts_with("--image"); });
  for (std::string& word : command.argv)
    word = replace_all(word, bundle_.work_folder, folder.path());
  if (!run_captured(command).status.ok()) throw Error("fatbinary needs its images");
  return read_file(folder / bundle_.outputs.front());
}

}  // namespace cubake
