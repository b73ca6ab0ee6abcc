#include "shortcut/kept_includes/kept_includes.h"

#include <fmt/format.h>

#include "shortcut/edited_source.h"
#include "shortcut/kept_includes/preprocessing.h"
#include "shortcut/shared_start/method.h"

namespace cubake {
namespace {

using kept_includes::KeptHead;
using kept_includes::Preprocessing;

constexpr std::string_view kKeptIncludes = "kept-includes";

class KeptIncludesRunner : public Runner {
 public:
  KeptIncludesRunner(Runner& inner, CachedCompile& cache, const Settings& settings,
                     std::function<void(const Step&)> ask_for_keeping)
      : inner_(inner),
        cache_(cache),
        is_on_(settings.shortcuts && settings.cache),
        ask_for_keeping_(std::move(ask_for_keeping)) {}

  StepResult run(const Step& step, StepContext& context) override {
    if (!is_on_ || step.kind != StepKind::kPreprocess || edits_of(step) == Edits::kNone) {
      return inner_.run(step, context);
    }
    std::optional<Preprocessing> work;
    bool is_missing = false;
    try {
      work.emplace(step, inner_, context);
      if (std::optional<StepResult> result = run_with_kept(*work)) {
        context.explain(kKeptIncludes, "taken");
        result->shortcuts.emplace_back(kKeptIncludes);
        return std::move(*result);
      }
      is_missing = true;
      context.explain(kKeptIncludes, "not taken: no earlier build has kept these includes");
    } catch (const Error& error) {
      context.explain(kKeptIncludes, std::string("not taken: ") + error.what());
    }
    if (context.stopped()) return stopped_result();

    StepResult result = inner_.run(step, context);
    if (is_missing && result.outcome.status.ok() && result.outcome.err.empty() && result.accesses &&
        static_cast<size_t>(identity_at(work->output()).value_or(FileIdentity()).size) >=
            kSmallestStart) {
      if (edits_of(step) == Edits::kExpected) {
        keep(*work, *result.accesses, context);
      } else {
        ask_for_keeping_(step);
      }
    }
    if (work) add_usage(result.outcome.usage, work->usage());
    return result;
  }

 private:
  std::optional<StepResult> run_with_kept(Preprocessing& work) {
    for (const bool for_any_name : {true, false}) {
      std::optional<CachedPart> part = cache_.find_part(work.key(for_any_name));
      if (!part) continue;
      const KeptHead head = KeptHead::decode(part->bytes);
      if (!head.refusal.empty()) throw Error(head.refusal);
      StepResult result = work.finish(head);
      result.accesses->merge(part->accesses);
      return result;
    }
    return std::nullopt;
  }

  // A failure is kept too, or every build would ask again.
  void keep(Preprocessing& work, const Accesses& accesses, StepContext& context) {
    CachedPart part{.accesses = work.without_source(accesses)};
    bool for_any_name = false;
    try {
      for_any_name = work.check_headers(accesses);
      part.bytes = work.take_head(for_any_name).encode();
      context.explain(kKeptIncludes, "kept for later builds");
    } catch (const Error& error) {
      part.bytes = KeptHead{.refusal = error.what()}.encode();
      context.explain(kKeptIncludes, std::string("nothing is kept: ") + error.what());
    }
    if (!context.stopped()) cache_.keep_part(work.key(for_any_name), part);
  }

  Runner& inner_;
  CachedCompile& cache_;
  const bool is_on_;
  const std::function<void(const Step&)> ask_for_keeping_;
};

}  // namespace

std::unique_ptr<Runner> make_kept_includes_runner(
    Runner& inner, CachedCompile& cache, const Settings& settings,
    std::function<void(const Step&)> ask_for_keeping) {
  return std::make_unique<KeptIncludesRunner>(inner, cache, settings, std::move(ask_for_keeping));
}

}  // namespace cubake
