#include "shortcut/twin/proof.h"

#include <algorithm>

#include "shortcut/shared_start/source_compile.h"
#include "support/error.h"
#include "support/files.h"

namespace cubake {

TwinProof::TwinProof(const Step& step, Runner& plain, StepContext& context)
    : include_folders_(include_folders_of(step)) {
  try {
    preprocess(step, plain, context);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the compile itself may still work.
  }
}

void TwinProof::preprocess(const Step& step, Runner& plain, StepContext& context) {
  const TemporaryFolder folder(step.work_folder, "twin-");
  const std::string output = folder / "source.ii";
  StepResult result =
      plain.run(preprocessing_of(step, {"-dU", "-fpch-preprocess"}, output), context);
  usage_ = result.outcome.usage;
  if (!result.outcome.status.ok()) context.keep_failure("twin", result.outcome);
  if (!result.outcome.status.ok() || !result.accesses) return;
  accesses_ = std::move(*result.accesses);
  const std::string text = read_file(output);
  if (contains(text, "#pragma GCC pch_preprocess")) return;
  digest_ = Hasher().add_field(text).add_field(result.outcome.err).finish();
}

bool TwinProof::covers(const StepResult& compiled) const {
  if (!compiled.outcome.status.ok() || !compiled.accesses) return false;
  const Accesses& seen = *compiled.accesses;
  const auto is_expected = [&](const auto& file) {
    const std::string& path = file.first;
    if (const auto known = accesses_.identities.find(path); known != accesses_.identities.end()) {
      return known->second == file.second && file.second != FileIdentity{};
    }
    // The assembler looks for `.incbin` files in the same folders.
    return std::ranges::none_of(
        include_folders_, [&](const std::string& folder) { return path.starts_with(folder); });
  };
  return seen.written.empty() && std::ranges::all_of(seen.identities, is_expected);
}

}  // namespace cubake
