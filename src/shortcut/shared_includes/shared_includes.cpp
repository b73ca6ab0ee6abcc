#include <set>

#include "shortcut/shared_includes/paused_preprocessor.h"
#include "shortcut/shared_start/grouping.h"
#include "shortcut/shared_start/sharing.h"
#include "support/assert.h"
#include "support/error.h"
#include "support/mirror/mirror.h"

namespace cubake {
namespace {

constexpr std::string_view kName = "shared-includes";

/// A build shares nothing until it has shown an output this large, so small ones lose nothing.
constexpr off_t kLargeOutput = 3 * kMiB;

// Sizes are not known before the run. The first include tends to bring in most.
double work_of_includes(size_t count) { return 1 + 0.1 * static_cast<double>(count); }

struct SharedIncludes : SharedWork {
  using SharedWork::set_resident;
  using SharedWork::SharedWork;

  bool fits(const PreprocessJob& job) const {
    if (job.family != family || common_length(headers, job.start.headers) < headers.size()) {
      return false;
    }
    Macros early = job.macros;
    for (const std::string& name : late) early.erase(name);
    return early == macros;
  }

  std::string family;
  Words headers;
  Macros macros;
  Words late;  ///< The macros in which its files differ.
  std::unique_ptr<PausedPreprocessor> paused;
};

std::set<std::string> differing_names(const Macros& a, const Macros& b) {
  std::vector<std::pair<std::string, std::string>> unshared;
  std::set_symmetric_difference(a.begin(), a.end(), b.begin(), b.end(),
                                std::back_inserter(unshared));
  std::set<std::string> names;
  for (const auto& macro : unshared) names.insert(macro.first);
  return names;
}

class PreprocessorSharing : public Sharing {
 public:
  explicit PreprocessorSharing(SharingSetup setup) : setup_(std::move(setup)) {}

  void expect(const Plan& /*plan*/, const Step& step) override {
    std::optional<PreprocessJob> job = read_preprocess_job(step, source_of(step));
    const std::lock_guard lock(mutex_);
    if (job) coming_[job->output] = std::move(*job);
  }

  void forget(const std::string& work_folder) override {
    std::vector<std::shared_ptr<SharedIncludes>> unwanted;  // Destroyed after the unlock.
    const std::lock_guard lock(mutex_);
    std::erase_if(coming_, [&](const auto& job) { return is_inside(job.first, work_folder); });
    unwanted = drop_unwanted();
  }

  StepResult run(const Step& step, StepContext& context) override {
    const std::string text = source_of(step);
    const std::optional<PreprocessJob> job = read_preprocess_job(step, text);
    if (!job) {
      context.explain(
          kName,
          "not taken: it needs gcc, known options and a source that begins with plain includes");
      return setup_.plain.run(step, context);
    }

    Usage extra;
    std::string note;
    std::optional<StepResult> result;
    try {
      result = run_shared(step, *job, text, extra, context);
    } catch (const Error& error) {
      note = std::string("includes not shared: ") + error.what();
      context.explain(kName, std::string("not taken: ") + error.what());
    }
    if (!result && context.stopped()) return stopped_result();
    if (!result) {
      result = setup_.plain.run(step, context);
      result->note = note;
      struct stat info {};
      if (::stat(job->output.c_str(), &info) == 0 && info.st_size >= kLargeOutput)
        has_large_output_ = true;
    }
    add_usage(result->outcome.usage, extra);
    return *result;
  }

 private:
  static std::string source_of(const Step& step) {
    return try_read_file(join_path(step.command.cwd, step.source)).value_or("");
  }

  std::optional<StepResult> run_shared(const Step& step, const PreprocessJob& job,
                                       std::string_view text, Usage& extra, StepContext& context) {
    bool is_new = false;
    const std::shared_ptr<SharedIncludes> piece = choose(job, is_new);
    if (!piece) {
      context.explain(kName,
                      has_large_output_
                          ? "not taken: no waiting file has the same flags and first includes"
                          : "not taken: no file of this build has preprocessed to 3 MiB yet");
      return std::nullopt;
    }
    if (is_new) {
      const auto failure = piece->make([&] { pause(*piece, step, job, extra, context); }, context);
      if (failure) throw Error(*failure);
    }
    if (!piece->await(context)) {
      context.explain(kName, "not taken: the shared preprocessor could not be used");
      return std::nullopt;
    }
    CUBAKE_ASSERT(piece->paused != nullptr);
    if (!piece->paused->is_current(working_folder(step.command))) {
      piece->expire();
      throw Error("a header has changed");
    }
    StepResult result = piece->paused->resume(step, job, text, context);
    result.shortcuts.emplace_back(kName);
    context.explain(kName, is_new ? "taken: this step prepared the shared start" : "taken");
    return result;
  }

  void pause(SharedIncludes& piece, const Step& step, const PreprocessJob& job, Usage& usage,
             StepContext& context) {
    add_usage(usage, test_preprocessor(step, job, setup_.scratch, setup_.plain, context));
    auto paused = std::make_unique<PausedPreprocessor>(step, job, piece.headers.size(), piece.late,
                                                       piece.folder(), context);
    add_usage(usage, paused->process().start().usage);
    if (const Words met = paused->late_macros_met(); !met.empty()) {
      const std::lock_guard lock(mutex_);
      significant_.insert(met.begin(), met.end());
      std::erase_if(pieces_, [&](const auto& known) { return known.lock().get() == &piece; });
      setup_.shared_work.drop(piece);
      throw Error("they use " + join(met, ", ") + ", which differs between the files");
    }
    piece.set_resident(paused->process().group());
    piece.paused = std::move(paused);
  }

  // The best piece that there is, or a new one if that saves more.
  std::shared_ptr<SharedIncludes> choose(const PreprocessJob& job, bool& is_new) {
    std::vector<std::shared_ptr<SharedIncludes>> unwanted;
    const std::lock_guard lock(mutex_);
    coming_.erase(job.output);
    std::shared_ptr<SharedIncludes> best;
    for (const auto& known : pieces_) {
      const auto piece = known.lock();
      if (!piece || piece->is_expired() || !piece->fits(job)) continue;
      if (!best || piece->headers.size() > best->headers.size()) best = piece;
    }

    std::vector<const PreprocessJob*> peers;
    std::vector<size_t> common;
    for (const auto& [output, other] : coming_) {
      if (other.family != job.family || differ_significantly(job, other)) continue;
      peers.push_back(&other);
      common.push_back(common_length(job.start.headers, other.start.headers));
    }
    const Cut cut = best_cut(common, work_of_includes, 1);
    is_new = has_large_output_ && cut.saving > (best ? work_of_includes(best->headers.size()) : 0);
    if (is_new) {
      std::set<std::string> late;
      for (size_t i = 0; i < peers.size(); ++i) {
        if (common[i] >= cut.length) late.merge(differing_names(job.macros, peers[i]->macros));
      }
      best = add_piece(job, cut.length, late);
    }
    unwanted = drop_unwanted();
    return best;
  }

  bool differ_significantly(const PreprocessJob& a, const PreprocessJob& b) const {
    const std::set<std::string> names = differing_names(a.macros, b.macros);
    return std::any_of(names.begin(), names.end(),
                       [&](const std::string& name) { return significant_.contains(name); });
  }

  std::shared_ptr<SharedIncludes> add_piece(const PreprocessJob& job, size_t includes,
                                            const std::set<std::string>& late) {
    auto piece = std::make_shared<SharedIncludes>(setup_.scratch);
    piece->family = job.family;
    piece->headers = job.start.headers;
    piece->headers.resize(includes);
    piece->late.assign(late.begin(), late.end());
    piece->macros = job.macros;
    for (const std::string& name : late) piece->macros.erase(name);
    pieces_.push_back(piece);
    setup_.shared_work.keep(piece);
    return piece;
  }

  std::vector<std::shared_ptr<SharedIncludes>> drop_unwanted() {
    std::vector<std::shared_ptr<SharedIncludes>> unwanted;
    std::erase_if(pieces_, [&](const auto& known) {
      const auto piece = known.lock();
      if (!piece) return true;
      const auto fits = [&](const auto& job) { return piece->fits(job.second); };
      if (!piece->is_expired() && std::any_of(coming_.begin(), coming_.end(), fits)) return false;
      setup_.shared_work.drop(*piece);
      unwanted.push_back(piece);
      return true;
    });
    return unwanted;
  }

  SharingSetup setup_;
  std::atomic<bool> has_large_output_ = false;
  std::mutex mutex_;
  std::map<std::string, PreprocessJob> coming_;  ///< By output.
  std::vector<std::weak_ptr<SharedIncludes>> pieces_;
  std::set<std::string> significant_;  ///< Macros that some shared includes were seen to use.
};

}  // namespace

std::unique_ptr<Sharing> share_preprocessors(const SharingSetup& setup) {
  return std::make_unique<PreprocessorSharing>(setup);
}

}  // namespace cubake
