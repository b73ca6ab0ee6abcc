// Packages build one source into several extensions, with `-D` and `-I` options that make no
// difference to it. Such compiles are twins: the first runs, and the others copy its object.

#include <map>
#include <mutex>

#include "shortcut/precompiled_header/precompiled_header.h"
#include "shortcut/shared_start/grouping.h"
#include "shortcut/shared_start/source_compile.h"
#include "shortcut/twin/proof.h"
#include "support/error.h"

namespace cubake {
namespace {

constexpr std::string_view kName = "twin";
constexpr std::string_view kObject = "twin.o";

struct FirstTwin : SharedWork {
  using SharedWork::SharedWork;

  std::string out;
  std::string err;
  Accesses accesses;

  bool has_current_inputs(const std::string& cwd) const {
    return std::ranges::all_of(accesses.identities, [&](const auto& file) {
      return identity_at(join_path(cwd, file.first)) == file.second;
    });
  }
};

/// Equal for compiles that may be twins. A macro that the source itself names tells them apart with
/// no preprocessor. C is left out: there `#pragma GCC target` defines macros, but not under `-E`.
std::optional<std::string> candidate_key(const Step& step) {
  const Words& argv = step.command.argv;
  const bool is_cpp = is_one_of(extension_of(step.source), {".cc", ".cpp", ".cxx"});
  if (!is_cpp || any_starts_with(argv, {"-x"})) return std::nullopt;
  const std::optional<CompileLine> line = read_compile_line(step.command, step.source);
  const auto text = try_read_file(join_path(step.command.cwd, step.source), kSmallestStart);
  if (!line || !text) return std::nullopt;
  Words options;
  Words flags = take_options(line->flags, options) + Words{step.source, step.command.cwd};
  for (const std::string& option : options) {
    if (!macro_in(option).empty() && contains(*text, macro_in(option))) flags.push_back(option);
  }
  return family_of(step, flags);
}

class TwinSharing : public Sharing {
 public:
  TwinSharing(std::unique_ptr<Sharing> inner, SharingSetup setup)
      : inner_(std::move(inner)), setup_(std::move(setup)) {}

  void expect(const Plan& plan, const Step& step) override {
    inner_->expect(plan, step);
    const std::optional<std::string> name = candidate_key(step);
    if (!name) return;
    const std::lock_guard lock(mutex_);
    key_by_folder_[step.work_folder] = *name;
    candidates_[*name].commands[step.work_folder] = step.command.argv;
  }

  double time_factor(const Step& step) override { return inner_->time_factor(step); }

  void forget(const std::string& work_folder) override {
    inner_->forget(work_folder);
    const std::lock_guard lock(mutex_);
    const auto known = key_by_folder_.extract(work_folder);
    if (!known) return;
    auto& commands = candidates_.at(known.mapped()).commands;
    commands.erase(work_folder);
    if (commands.empty()) candidates_.erase(known.mapped());
  }

  StepResult run(const Step& step, StepContext& context) override {
    if (!may_have_twin(step)) {
      return run_own(
          step, "not taken: no other command is known to compile this C++ source in the same way",
          context);
    }
    const Preamble preamble = read_preamble(step.source, step.command.cwd);
    if (!has_large_preamble(step, preamble, preamble.size())) {
      return run_own(step, "not taken: its includes are smaller than 3 MiB", context);
    }

    const TwinProof proof(step, setup_.plain, context);
    StepResult result =
        proof.digest()
            ? run_once(step, proof, context)
            : run_own(step, "not taken: its preprocessed text could not be compared", context);
    add_usage(result.outcome.usage, proof.usage());
    return result;
  }

 private:
  struct Candidates {
    std::map<std::string, Words> commands;  ///< By work folder, of those that have not ended.
    std::map<Digest, std::shared_ptr<FirstTwin>> firsts;
  };

  bool may_have_twin(const Step& step) const {
    const std::lock_guard lock(mutex_);
    const auto known = key_by_folder_.find(step.work_folder);
    if (known == key_by_folder_.end()) return false;
    const Candidates& candidates = candidates_.at(known->second);
    return candidates.commands.at(step.work_folder) == step.command.argv &&
           (candidates.commands.size() > 1 || !candidates.firsts.empty());
  }

  StepResult run_own(const Step& step, std::string_view decision, StepContext& context) {
    context.explain(kName, decision);
    return context.stopped() ? stopped_result() : inner_->run(step, context);
  }

  StepResult run_once(const Step& step, const TwinProof& proof, StepContext& context) {
    std::unique_lock lock(mutex_);
    auto& known = candidates_.at(key_by_folder_.at(step.work_folder)).firsts[*proof.digest()];
    const bool is_first = !known || known->is_expired();
    if (is_first) known = std::make_shared<FirstTwin>(setup_.scratch);
    const std::shared_ptr<FirstTwin> first = known;
    lock.unlock();

    if (is_first) return run_first(step, proof, *first, context);
    if (!first->await(context)) {
      return run_own(step, "not taken: the first twin gave no object to copy", context);
    }
    if (!first->has_current_inputs(step.command.cwd)) {
      return run_own(step, "not taken: an input changed after the first twin read it", context);
    }
    context.explain(kName, "taken");
    write_file(object_of(step), read_file(first->folder() / kObject));
    StepResult result{
        .shortcuts = {std::string(kName)}, .accesses = proof.accesses(), .was_copied = true};
    result.outcome.out = first->out;
    result.outcome.err = first->err;
    result.accesses->merge(first->accesses);
    return result;
  }

  StepResult run_first(const Step& step, const TwinProof& proof, FirstTwin& first,
                       StepContext& context) {
    context.explain(kName, "not taken: it is the first with this preprocessed text");
    StepResult result;
    try {
      result = inner_->run(step, context);
    } catch (...) {
      first.expire();
      throw;
    }
    const auto keep = [&] {
      if (!proof.covers(result)) throw Error("it failed, or used files that a twin may lack");
      write_file(first.folder() / kObject, read_file(object_of(step)));
      first.out = result.outcome.out;
      first.err = result.outcome.err;
      first.accesses = *result.accesses;
    };
    if (const auto failure = first.make(keep, context)) {
      context.explain(kName, "no twin may copy its object: " + *failure);
    }
    return result;
  }

  static std::string object_of(const Step& step) {
    return join_path(step.work_folder, step.outputs.front());
  }

  const std::unique_ptr<Sharing> inner_;
  const SharingSetup setup_;
  mutable std::mutex mutex_;
  std::map<std::string, std::string> key_by_folder_;
  std::map<std::string, Candidates> candidates_;
};

}  // namespace

std::unique_ptr<Sharing> share_twins(std::unique_ptr<Sharing> inner, const SharingSetup& setup) {
  return std::make_unique<TwinSharing>(std::move(inner), setup);
}

}  // namespace cubake
