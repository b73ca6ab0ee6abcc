#include "shortcut/shared_start/method.h"

#include "shortcut/edited_source.h"
#include "shortcut/shared_start/grouping.h"
#include "shortcut/shared_start/groups.h"
#include "shortcut/shared_start/opening.h"
#include "shortcut/shared_start/start_finder.h"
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
    if (setup_.kept.is_on() && method_->can_keep(step)) {
      member->is_kept = edits_of(step) == Edits::kExpected || only_makes_header(step);
      if (setup_.ask_for_opening && edits_of(step) == Edits::kNone && leaves_headers(step))
        member->opening = large_opening(step, member->preamble);
      member->has_kept_opening = !member->is_kept && leaves_headers(step) &&
                                 !kept_openings(step, member->preamble, setup_.kept).empty();
    }
    groups_.expect(step, method_->fixed_arguments(step), std::move(*member));
  }

  double time_factor(const Step& step) override {
    const Role role = groups_.role_of(step);
    const double left = method_->share_left();
    if (role == Role::kMaker) return left + method_->making_cost() * (1 - left);
    return role == Role::kUser ? left : 1;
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
      result = StartFinder(current, *method_, groups_, waiting_).run();
    } catch (const Error& error) {
      note = "no " + method_->name() + ": " + error.what();
      current.decline(error.what());
    }
    groups_.leave(step);
    if (!result && (context.stopped() || (member->is_kept && only_makes_header(step))))
      return stopped_result();
    if (!result) {
      groups_.set_role(step, Role::kAlone);
      if (is_common_opening(step, *member)) setup_.ask_for_opening(step, member->opening);
      result = setup_.plain.run(step, context);
      result->note = note;
    }
    add_usage(result->outcome.usage, current.usage);
    return std::move(*result);
  }

 private:
  // A header takes up to a gigabyte. C++ sources tend to be of two kinds: bindings, and the rest.
  bool is_common_opening(const Step& step, const Member& member) const {
    const size_t most = step.kind == StepKind::kCompile ? 2 : 1;
    return !member.opening.empty() && groups_.commoner_openings(step) < most;
  }

  const std::unique_ptr<Method> method_;
  const SharingSetup setup_;
  Groups groups_;
  std::atomic<unsigned> waiting_ = 0;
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
