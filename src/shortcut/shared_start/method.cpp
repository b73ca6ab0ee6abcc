#include "shortcut/shared_start/method.h"

#include "shortcut/edited_source.h"
#include "shortcut/preamble/cuts.h"
#include "shortcut/shared_start/grouping.h"
#include "shortcut/shared_start/groups.h"
#include "support/assert.h"
#include "support/error.h"

namespace cubake {
namespace {

class StartSharing : public Sharing {
 public:
  StartSharing(std::unique_ptr<Method> method, const SharingSetup& setup)
      : method_(std::move(method)), setup_(setup), groups_(setup, method_->making_cost()) {}

  void expect(const Plan& plan, const Step& step) override {
    std::optional<Member> member = method_->describe(plan, step);
    if (!member) return;
    member->is_kept = keeps_for(step) && edits_of(step) == Edits::kExpected;
    groups_.expect(step, method_->fixed_arguments(step), std::move(*member));
  }

  void forget(const std::string& work_folder) override { groups_.forget(work_folder); }

  StepResult run(const Step& step, StepContext& context) override {
    const std::shared_ptr<const Member> member = groups_.find(step, method_->fixed_arguments(step));
    if (!member) {
      context.explain(
          method_->name(),
          "not taken: it is not known to be exact with this compiler, language and options");
      return setup_.plain.run(step, context);
    }

    SharingStep current{method_->name(), step, *member, setup_, context};
    std::optional<StepResult> result;
    std::string note;
    try {
      if (keeps_for(step) && edits_of(step) == Edits::kPossible) result = run_with_kept(current);
      if (!result && !context.stopped()) result = run_shared(current);
    } catch (const Error& error) {
      note = "no " + method_->name() + ": " + error.what();
      current.decline(error.what());
    }
    groups_.leave(step);
    if (!result && context.stopped()) return stopped_result();
    if (!result) {
      result = setup_.plain.run(step, context);
      result->note = note;
    }
    add_usage(result->outcome.usage, current.usage);
    return std::move(*result);
  }

 private:
  bool keeps_for(const Step& step) const { return setup_.kept.is_on() && method_->can_keep(step); }

  // If no earlier build has left the start, it is asked for, and this build goes on without it.
  std::optional<StepResult> run_with_kept(SharingStep& current) {
    const Preamble& preamble = current.member.preamble;
    if (!method_->is_large(current, preamble.size())) return std::nullopt;
    if (setup_.kept.has_precompiled_headers()) {
      const std::unique_ptr<SharingFile> file = method_->open(current);
      if (!file) return std::nullopt;
      const std::vector<size_t> sizes = sizes_of_starts(preamble, file->text());
      const size_t count = length_to_keep(sizes);
      if (sizes[count] < kSmallestStart) return std::nullopt;
      const TemporaryFolder folder(setup_.scratch, "kept-");
      current.wants_only_kept = true;
      const std::unique_ptr<ParsedStart> start = file->parse_start(count, {}, folder);
      current.wants_only_kept = false;
      if (std::optional<StepResult> result = start ? file->finish(*start) : std::nullopt) {
        result->shortcuts.push_back(method_->name());
        current.context.explain(method_->name(), "taken");
        return result;
      }
    }
    current.context.explain(method_->name(), "no earlier build has left a header for it");
    setup_.ask_for_header(current.step);
    return std::nullopt;
  }

  std::optional<StepResult> run_shared(SharingStep& current) {
    const size_t most = groups_.most_to_share(current.step);
    if (most == 0) {
      if (current.context.is_debugging()) current.decline(groups_.why_alone(current.step));
      return std::nullopt;
    }
    if (!method_->is_large(current, most)) {
      current.decline("the text that it could share is smaller than 3 MiB");
      return std::nullopt;
    }
    const std::unique_ptr<SharingFile> file = method_->open(current);
    if (!file) return std::nullopt;
    const std::vector<size_t> sizes = sizes_of_starts(current.member.preamble, file->text());

    while (true) {
      const Groups::Match match = groups_.choose(current.step, sizes);
      if (!match.start) {
        current.decline("too few files share 3 MiB of preprocessed text with it");
        return std::nullopt;
      }
      SharedStart& start = *match.start;
      if (match.is_new) make(start, *file, current);
      if (!start.await(current.context)) {
        if (current.context.stopped()) return std::nullopt;
        if (start.is_expired()) continue;
        current.decline("the shared start failed for another file");
        return std::nullopt;
      }
      if (std::optional<StepResult> result = finish(start, *file, current.context)) {
        result->shortcuts.push_back(method_->name());
        current.context.explain(
            method_->name(), match.is_new ? "taken: this step prepared the shared start" : "taken");
        return result;
      }
      if (start.options == current.member.options) {
        throw Error("its headers differ from those of files that open alike");
      }
      current.context.explain(
          method_->name(),
          "its -D or -I options change the shared text, so it tries another group");
      groups_.raise_strictness(start, &current.member);
    }
  }

  void make(SharedStart& start, SharingFile& file, SharingStep& current) {
    const auto parse = [&] {
      start.parsed = file.parse_start(start.preamble.size(), start.late, start.folder());
      if (start.parsed) {
        start.set_resident(start.parsed->resident);
      } else {
        groups_.raise_strictness(start);
        start.expire();
      }
    };
    if (const auto failure = start.make(parse, current.context)) throw Error(*failure);
  }

  // After a failure the file is compiled again plainly. Marking the start as failed keeps other
  // files from trying it.
  static std::optional<StepResult> finish(SharedStart& start, SharingFile& file,
                                          const StepContext& context) {
    try {
      CUBAKE_ASSERT(start.parsed != nullptr);
      std::optional<StepResult> result = file.finish(*start.parsed);
      const bool is_suspect =
          result && result->outcome.status.code != 0 && !result->failure_is_certain;
      if (is_suspect && !context.stopped()) start.fail();
      return result;
    } catch (const StartMismatch&) {
      throw;
    } catch (const Error&) {
      if (!context.stopped()) start.fail();
      throw;
    }
  }

  const std::unique_ptr<Method> method_;
  const SharingSetup setup_;
  Groups groups_;
};

}  // namespace

StepResult SharingStep::run_extra(Words argv, const std::string& failure) {
  Step extra = step;
  extra.command.argv = std::move(argv);
  StepResult result = setup.plain.run(extra, context);
  add_usage(usage, result.outcome.usage);
  if (result.outcome.status.ok()) return result;
  context.keep_failure(shortcut, result.outcome);
  throw Error(failure);
}

void SharingStep::decline(std::string_view reason) const {
  if (context.is_debugging()) context.explain(shortcut, "not taken: " + std::string(reason));
}

std::unique_ptr<Sharing> share_by(std::unique_ptr<Method> method, const SharingSetup& setup) {
  return std::make_unique<StartSharing>(std::move(method), setup);
}

Words take_options(const Words& argv, Words& options) {
  Words others;
  for (size_t i = 0; i < argv.size(); ++i) {
    if (is_one_of(argv[i], {"-D", "-I"}) && i + 1 < argv.size()) {
      options.push_back(argv[i] + argv[i + 1]);
      ++i;
    } else {
      (starts_with_any(argv[i], {"-D", "-I"}) ? options : others).push_back(argv[i]);
    }
  }
  return others;
}

std::optional<Member> describe_cuda_step(const Plan& plan, const Step& step, Words flags) {
  const auto preprocess = std::find_if(plan.steps.begin(), plan.steps.end(), [](const Step& other) {
    return other.kind == StepKind::kPreprocess && other.target.empty() && !other.outputs.empty();
  });
  if (preprocess == plan.steps.end()) return std::nullopt;
  Member member{.preamble = read_preamble(step.source, step.command.cwd),
                .text_path = join_path(step.work_folder, preprocess->outputs.front())};
  for (std::string& word : take_options(preprocess->command.argv, member.options)) {
    if (word != step.source && !contains(word, step.work_folder) &&
        !word.starts_with("-frandom-seed=")) {
      flags.push_back(std::move(word));
    }
  }
  if (marks_current_folder(preprocess->command.argv)) flags.push_back(step.command.cwd);
  member.family = family_of(step, flags, member.options);
  return member;
}

bool Method::is_large(const SharingStep& current, size_t /*count*/) const {
  const FileIdentity text = identity_at(current.member.text_path).value_or(FileIdentity());
  return static_cast<size_t>(text.size) >= kSmallestStart;
}

}  // namespace cubake
