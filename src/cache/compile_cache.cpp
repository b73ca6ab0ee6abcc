#include "cache/compile_cache.h"

#include <atomic>
#include <mutex>

#include "cache/input_record.h"
#include "cache/key_maker.h"
#include "cache/program_search.h"
#include "cache/remote/remote_cache.h"
#include "cache/result_transfer.h"
#include "cache/roots.h"
#include "cache/stable_steps.h"
#include "cache/store/claim.h"
#include "compiler/random_names.h"
#include "support/assert.h"
#include "support/files.h"

namespace cubake {
namespace {

constexpr std::string_view kPart = "part";

// gcc opens the source that line markers name, but only to quote from it in a warning. Without
// this, an edit to a comment would run the host compile again.
void forget_quoted_source(const Step& step, Accesses& accesses) {
  Words& read = accesses.read;
  if (step.inputs.empty() || std::find(read.begin(), read.end(), step.source) == read.end()) return;
  const auto text = try_read_file(join_path(step.work_folder, step.inputs.front()));
  if (text && !contains(*text, ".incbin")) std::erase(read, step.source);
}

class CompileCache : public CachedCompile {
 public:
  CompileCache(const CacheParts& parts, const Compile& compile, const std::string& work_folder)
      : parts_(parts),
        compile_(compile),
        compiler_(*compile.compiler),
        names_(find_roots(compile, parts.settings), work_folder),
        keys_(parts.settings, parts.digests, names_),
        transfer_(parts, compile_, names_),
        source_name_(name_of_source()),
        seen_(compiler_.driver_accesses(compile)) {}

  std::optional<StepResult> restore() override {
    try {
      const std::vector<const CacheItem*> items = make_items();
      for (const CacheItem* item : items) {
        if (auto result = restore_whole(*item)) return result;
      }
      for (const CacheItem* item : items) {
        if (!transfer_.pull(*item, miss_reason_)) continue;
        if (auto result = restore_whole(*item)) return result;
      }
      if (miss_reason_.empty()) miss_reason_ = explain_absence(*items.back());
    } catch (const std::exception& error) {
      miss_reason_ = error.what();
    }
    return std::nullopt;
  }

  void pull() {
    for (const CacheItem* item : make_items()) {
      if (transfer_.pull(*item, miss_reason_)) return;
    }
    if (miss_reason_.empty())
      explain_absence(*command_);  // So that `restore` need not wait for it.
  }

  std::string miss_reason() const override { return miss_reason_; }

  std::string describe_key() const override { return command_ ? command_->key.describe() : ""; }

  std::string describe_inputs(const Accesses& accesses) const override {
    return transfer_.conditions().describe(accesses);
  }

  Plan stabilise(Plan plan) override {
    for (Step& step : plan.steps) give_stable_names(compiler_, step, names_);
    steps_ = plan.steps;
    return plan;
  }

  StepResult run_step(const Step& step, Runner& inner, StepContext& context) override {
    std::call_once(first_step_, [&] { started_ns_ = next_tick_after(begun_ns_); });
    StepResult result = !is_one_step() ? run_or_reuse(step, inner, context)
                        : command_     ? restore_or_run(*command_, step, inner, context)
                                       : run(step, inner, context);
    if (result.outcome.status.ok()) {
      const std::scoped_lock lock(mutex_);
      if (result.accesses) seen_.merge(*result.accesses);
      all_watched_ = all_watched_ && result.accesses;
    } else if (result.accesses && result.outcome.status.signal == 0 && !context.stopped()) {
      const std::scoped_lock lock(mutex_);
      seen_.merge(*result.accesses);
      write_input_record(true);
    }
    return result;
  }

  std::optional<CachedPart> find_part(const Step& key) override try {
    CachedPart part;
    std::string reason;
    std::optional<Result> found = transfer_.find(item_of_part(key), reason, part.accesses);
    if (!found) return std::nullopt;
    part.bytes = std::move(found->files.front().second);
    return part;
  } catch (const std::exception&) {
    return std::nullopt;
  }

  void keep_part(const Step& key, const CachedPart& part) override try {
    Result result{transfer_.conditions().record(part.accesses, started_ns_)};
    result.files.emplace_back(kPart, part.bytes);
    transfer_.keep(item_of_part(key), result);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the work is done again.
  }

  std::string with_real_paths(std::string depfile) const override {
    return names_.roots().empty() ? depfile : names_.real_text(depfile);
  }

  std::string store(const StepResult& total) override {
    write_input_record(false);
    if (!command_ || is_one_step()) return "";
    StepResult whole{.outcome = total.outcome};
    if (all_watched_) whole.accesses = std::move(seen_);
    const bool any_order = command_in_any_order_ && compiler_.is_free_of_target_order(steps_);
    return describe_storing(
        keep(any_order ? *command_in_any_order_ : *command_, whole, command_->key));
  }

 private:
  /// The items under which the cache may have this command. The exact spelling comes last.
  std::vector<const CacheItem*> make_items() {
    Words outputs = {std::string(kStagedObject)};
    if (compile_.depfile) outputs.emplace_back(kStagedDepfile);
    outputs.emplace_back(kKernelList);
    CacheItem& exact =
        command_.emplace(CacheItem{source_name_, keys_.of_command(compile_), outputs, true});
    if (parts_.remote != nullptr) exact.remote_note = {name_of_content(), exact.key, source_name_};
    std::optional<Key> key = keys_.of_command_in_any_order(compile_);
    if (!key) return {&exact};
    return {&command_in_any_order_.emplace(
                CacheItem{source_name_, std::move(*key), outputs, true, exact.remote_note}),
            &exact};
  }

  // Two checkouts of one project have the same stable names, but each has its own history.
  std::string name_of_source() const {
    const std::string path = join_path(compile_.original.cwd, compile_.source);
    return names_.checkout() != nullptr ? path : names_.stable_path(path);
  }

  // The same file has this name in every folder and on every machine.
  std::string name_of_content() const {
    const auto state = parts_.digests.state_of(join_path(compile_.original.cwd, compile_.source),
                                               DigestScope::kBytes);
    return std::string(base_name(compile_.source)) + '\0' + (state ? state->digest.hex() : "");
  }

  CacheItem item_of_part(const Step& key) const {
    return {.key = keys_.of_step(compiler_, key), .outputs = {std::string(kPart)}};
  }

  std::optional<StepResult> restore_whole(const CacheItem& item) {
    std::optional<StepResult> result = transfer_.restore(item, miss_reason_);
    if (result && result->accesses) input_record_.write(*result->accesses);
    return result;
  }

  void write_input_record(bool failed) const {
    if (command_ && all_watched_) input_record_.write(seen_, started_ns_, failed);
  }

  // The cache keeps such a step under its command's key, while the step still holds the claim.
  bool is_one_step() const { return !compiler_.traits.splits_into_steps; }

  StepResult run_or_reuse(const Step& step, Runner& inner, StepContext& context) {
    // Preprocessed text is large and quickly made.
    if (step.kind == StepKind::kPreprocess || step.kind == StepKind::kWhole || is_own_work(step)) {
      context.explain("cache", "not used: steps of this kind are never stored");
      return run(step, inner, context);
    }
    CacheItem item{
        source_name_ + '\0' + std::string(name_of(step.kind)) + step.target, {}, step.outputs};
    // Only cicc and ptxas are worth uploading. Other steps have large outputs, or seldom hit when
    // their whole command misses.
    item.is_shared = step.kind == StepKind::kDeviceCompile || step.kind == StepKind::kAssemble;
    try {
      item.key = keys_.of_step(compiler_, step);
    } catch (const std::exception& error) {
      context.explain("cache", std::string("not used: ") + error.what());
      StepResult result = run(step, inner, context);
      result.note = error.what();
      return result;
    }
    return restore_or_run(item, step, inner, context);
  }

  StepResult restore_or_run(const CacheItem& item, const Step& step, Runner& inner,
                            StepContext& context) {
    std::string reason;
    if (context.is_debugging()) context.explain_key(item.key.describe());
    Claim claim(parts_.claims, item.key.digest());
    const bool taken = claim.take();
    std::optional<StepResult> found = transfer_.restore(item, reason);
    if (!found && !taken) {
      context.wait_without_slot([&] { return claim.take(); });
      if (context.stopped()) return stopped_result();
      found = transfer_.restore(item, reason);
    }
    if (!found && transfer_.pull(item, reason, &context)) found = transfer_.restore(item, reason);
    if (found) {
      context.explain("cache", "hit");
      return std::move(*found);
    }
    if (context.stopped()) return stopped_result();
    if (reason.empty()) reason = explain_absence(item);
    context.explain("cache", "missed: " + reason);

    StepResult result = run(step, inner, context);
    if (result.outcome.status.ok() && !context.stopped()) {
      context.explain("cache", describe_storing(keep(item, result, item.key)));
    }
    result.note = result.note.empty() ? reason : reason + "; " + result.note;
    return result;
  }

  StepResult run(const Step& step, Runner& inner, StepContext& context) {
    StepResult result = inner.run(
        step.kind == StepKind::kFrontEnd ? with_own_private_names(compiler_, step) : step, context);
    if (failed_for_stable_names(step, result.outcome, names_) && !context.stopped()) {
      tied_to_folder_ = true;
      context.keep_failure("stable paths", result.outcome);
      context.explain("stable paths", "undone: the step failed with them");
      result = inner.run(without_stable_names(step, names_), context);
    } else if (result.accesses && opens_stable_name(step, *result.accesses, names_) &&
               !context.stopped()) {
      tied_to_folder_ = true;
      context.explain("stable paths", "undone: the code opens a file by such a name");
      result = inner.run(without_stable_names(step, names_), context);
    }
    if (runs_host_compiler(step)) {
      if (result.accesses) {
        forget_quoted_source(step, *result.accesses);
        result.accesses->merge(accesses_of_search(compile_, step, result.accesses->programs));
      }
    } else if (step.kind != StepKind::kWhole && !is_own_work(step)) {
      result.accesses = compiler_.tool_accesses(step);
    }
    if (result.outcome.status.ok() && !stabilise_outputs(step, names_)) tied_to_folder_ = true;
    result.outcome.out = names_.real_text(result.outcome.out);
    result.outcome.err = names_.real_text(result.outcome.err);
    return result;
  }

  bool has_random_names(const CacheItem& item) const {
    const Words& outputs = item.outputs;
    if (outputs.empty() || outputs.front() != kStagedObject) {
      return !compiler_.random_name({{.work_folder = names_.work().real, .outputs = outputs}})
                  .empty();
    }
    const auto object = try_read_file(join_path(names_.work().real, kStagedObject));
    return must_be_unique(object.value_or(""), compiler_.random_name(steps_));
  }

  /// Returns why the result was not stored, or an empty string.
  std::string keep(const CacheItem& item, const StepResult& result, const Key& key_to_compare) {
    CUBAKE_ASSERT(result.outcome.status.ok());
    std::string why_not = tied_to_folder_
                              ? "it needs its real paths"
                              : transfer_.keep(item, result, started_ns_, has_random_names(item));
    parts_.results.note_build(item.name, key_to_compare, why_not);
    if (item.name == source_name_ && why_not.empty()) {
      parts_.results.note_build(name_of_content(), key_to_compare, "", source_name_);
    }
    return why_not;
  }

  std::string_view advice_on_paths(std::string_view reason) const {
    if (!parts_.settings.base_dir.empty()) {
      return contains(reason, "the use of stable paths")
                 ? "; that build may have had no base folder"
                 : "";
    }
    return contains_any(reason, {"source's path", "current folder"})
               ? "; --base-dir shares results between folders"
               : "";
  }

  std::string explain_absence(const CacheItem& item) const {
    try {
      std::string reason = parts_.results.explain_absence(item.name, item.key);
      if (reason.empty() && item.name == source_name_) {
        reason = parts_.results.explain_absence(name_of_content(), item.key);
        if (reason.empty() && parts_.remote != nullptr)
          reason = parts_.remote->explain_absence(name_of_content(), item.key);
        reason += advice_on_paths(reason);
      }
      return reason.empty() ? std::string(kNeverSeen) : reason;
    } catch (const std::exception& error) {
      return error.what();
    }
  }

  const CacheParts& parts_;
  const Compile compile_;
  const Compiler& compiler_;
  const StableNames names_;
  const KeyMaker keys_;
  const ResultTransfer transfer_;
  const InputRecordFile input_record_{compile_, parts_.settings, parts_.digests};
  const std::string source_name_;
  const std::int64_t begun_ns_ = exact_clock_ns();

  std::optional<CacheItem> command_;  ///< Nothing if only its steps can be cached.
  std::optional<CacheItem> command_in_any_order_;
  std::string miss_reason_;
  std::vector<Step> steps_;

  std::once_flag first_step_;
  std::int64_t started_ns_ = 0;
  std::atomic<bool> tied_to_folder_ = false;
  std::mutex mutex_;  ///< Guards the two members below.
  Accesses seen_;
  bool all_watched_ = true;
};

}  // namespace

std::unique_ptr<CachedCompile> make_cached_compile(const CacheParts& parts, const Compile& compile,
                                                   const std::string& work_folder) {
  return std::make_unique<CompileCache>(parts, compile, work_folder);
}

void pull_compile(const CacheParts& parts, const Compile& compile) {
  try {
    CompileCache(parts, compile, kStableWorkFolder).pull();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): `restore` will say why.
  }
}

}  // namespace cubake
