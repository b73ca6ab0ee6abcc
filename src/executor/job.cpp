#include "executor/job.h"

#include <sys/stat.h>

#include "cache/stable_names.h"
#include "compiler/read_compile.h"
#include "compiler/split_sources.h"
#include "executor/debug_files.h"
#include "executor/split_job.h"
#include "lazy/defer/closing_notes.h"
#include "lazy/defer/static_link.h"
#include "support/assert.h"
#include "support/descriptor_limit.h"
#include "support/file_identity.h"
#include "support/mirror/mirror.h"
#include "support/redact.h"
#include "watch/inputs.h"

namespace cubake {
namespace {

constexpr size_t kMaxRecordedOutput = 256 * 1024;

std::string without_middle(std::string text) {
  if (text.size() <= kMaxRecordedOutput) return text;
  return text.replace(kMaxRecordedOutput / 2, text.size() - kMaxRecordedOutput, "\n...\n");
}

std::string display_name_of(const Compile& compile) {
  const Command& command = compile.original;
  if (compile.compiler == nullptr) {
    // Secrets are hidden before the text is cut, since a part of one would not be recognised.
    return command.argv.empty() ? ""
                                : Redactor(command.env).text(command.argv.back()).substr(0, 200);
  }
  const std::string& name = !compile.source.empty() ? compile.source : compile.object;
  return name.empty() ? command.program : join_path(command.cwd, name);
}

std::string_view describe(CommandEnd end) {
  switch (end) {
    case CommandEnd::kCached:
      return "from the cache";
    case CommandEnd::kPassedThrough:
      return "passed through";
    case CommandEnd::kCancelled:
      return "left until the build asks for it";
    default:
      return "ran as steps";
  }
}

std::optional<FileIdentity> regular_file_at(const std::string& path) {
  struct stat info {};
  if (::lstat(path.c_str(), &info) != 0 || !S_ISREG(info.st_mode)) return std::nullopt;
  return identity_of(info);
}

StepResult run_unplanned(Step step, Pipeline& pipeline, StepContext& context) {
  if (!watch::wants_inputs(step.command)) return pipeline.local->run(step, context);
  step.kind = StepKind::kCompile;
  step.work_folder = kStableWorkFolder;
  StepResult result = pipeline.watching->run(step, context);
  watch::report_inputs(step.command, result.accesses, !result.outcome.status.ok());
  return result;
}

// An unplanned command writes in place, so what it has written when it is killed has to go.
StepResult run_in_place(const Compile& compile, const Step& step, Pipeline& pipeline,
                        unsigned umask, StepContext& context) {
  const std::string output = join_path(step.command.cwd, compile.object);
  const auto before = regular_file_at(output);
  StepResult result =
      compile.links ? pipeline.cache->run_link({compile, step, umask}, *pipeline.watching, context)
                    : run_unplanned(step, pipeline, context);
  const bool may_be_lazy = compile.links && pipeline.settings.lazy && result.outcome.status.ok();
  if (const auto link = may_be_lazy ? lazy::link_with_wrapped_calls(compile) : std::nullopt) {
    const Usage first = result.outcome.usage;
    const Step again{.command = link->original, .source = step.source};
    result = pipeline.cache->run_link({*link, again, umask}, *pipeline.watching, context);
    add_usage(result.outcome.usage, first);
  }
  const auto after = regular_file_at(output);
  if (result.outcome.status.signal != 0 && after && after != before) ::unlink(output.c_str());
  return result;
}

}  // namespace

Job::Job(BuildContext& build, Compile compile, OnEnd on_end)
    : build_(build),
      compile_(std::move(compile)),
      on_end_(std::move(on_end)),
      record_(build.journal.record.commands.size()) {
  build_.journal.record.commands.push_back(
      {.source = display_name_of(compile_),
       .is_compile = !is_edge() && !compile_.links,
       .is_cuda = !is_edge() && compile_.compiler->traits.targets_gpus,
       .arrived = build_.journal.now()});
  debug_of_run_ = debug_ = build_.debug.make_child(is_edge() ? "edge" : base_name(record().source));
  keep_command(debug_, compile_.original);
}

void Job::request(Caller caller, OnEnd on_end) {
  CUBAKE_ASSERT(!requested_ && !over_);
  descriptor_limit_ = caller.descriptor_limit;
  entry().requested = build_.journal.now();
  entry().group = caller.group;
  caller_ = std::move(caller);
  on_end_ = std::move(on_end);
  requested_ = true;
  for (const TaskId task : tasks_) build_.executor.dispatcher().promote(task);
  if (std::exchange(waits_for_request_, false)) hand_over();
}

void Job::start() {
  if (compile_.handling == Handling::kPlanned) return plan(build_.pipeline());
  if (compile_.defers_kernels && caller_) return compile_in_parts({});
  if (caller_ && !is_edge()) {
    if (const auto sources = split_sources(compile_); !sources.empty())
      return compile_in_parts(sources);
  }
  pass_through(compile_.reason);
}

void Job::compile_in_parts(const std::vector<Command>& sources) {
  const auto link = [this](std::optional<Outcome> compiles) {
    const auto self = shared_from_this();
    if (!compiles) {
      const std::string reason = "a part of the command has to run in its caller";
      if (compile_.defers_kernels) compile_.why_not_deferred = reason;
      compile_.handling = Handling::kLeftToCaller;
      return pass_through(reason);
    }
    entry().is_compile = false;
    if (!compiles->status.ok()) return end(CommandEnd::kFailed, *compiles);
    if (!compile_.defers_kernels) return end(CommandEnd::kBuilt, *compiles);
    of_parts_ = std::move(*compiles);
    compile_ = read_compile(parts_->link());
    pass_through(compile_.reason);
  };
  parts_ = std::make_shared<SplitJob>(build_, compile_, sources, caller_.value_or(Caller{}), link);
}

void Job::cancel() {
  if (over_.exchange(true)) return;
  entry().end = CommandEnd::kCancelled;
  entry().ended = build_.journal.now();
  debug_.append("result", requested_ ? "cancelled\n" : "announced, and never asked for\n");
  cancel_tasks();
  if (parts_) parts_->cancel();
}

void Job::submit(std::vector<Task> tasks) {
  const Urgency urgency = requested_ ? Urgency::kRequested : Urgency::kSpeculative;
  for (const TaskId id : build_.executor.submit(build_.journal, record_, std::move(tasks), urgency))
    tasks_.push_back(id);
}

void Job::cancel_tasks(size_t first) {
  for (size_t i = first; i < tasks_.size(); ++i) build_.executor.dispatcher().cancel(tasks_[i]);
}

void Job::in_background(Action phase, Action next) {
  const auto failure = std::make_shared<std::optional<std::string>>();
  build_.executor.workers().run(
      requested_,
      [this, failure, phase = std::move(phase)] {
        try {
          if (!over_) phase();
        } catch (const std::exception& error) {
          *failure = error.what();
        }
      },
      [this, self = shared_from_this(), failure, next = std::move(next)] {
        if (!over_) *failure ? pass_through(**failure) : next();
      });
}

void Job::plan(Pipeline& pipeline) {
  step_failed_ = false;
  began_early_ = has_mirror(compile_.original);
  compilation_.reset();
  pipeline.cache->look_ahead(compile_);
  in_background(
      [this, &pipeline] {
        if (!requested_) began_early_ = true;
        compilation_ = std::make_shared<Compilation>(
            compile_, pipeline, build_.executor.setup().scratch, debug_of_run_);
        compilation_->prepare();
      },
      [this] {
        const bool has_unseen_inputs =
            compilation_->runs_wrapper() || !compile_.unread_files.empty();
        if (!requested_ && has_unseen_inputs) return end(CommandEnd::kCancelled, {});
        if (const std::string why = compilation_->obstacle_to_deferring(); !why.empty()) {
          return compile_kernels_now(why);
        }
        if (!compilation_->is_hit()) return run_steps();
        // A speculative hit is dropped. Looking it up again costs no more than checking its inputs.
        requested_ ? hand_over() : end(CommandEnd::kCached, {});
      });
}

void Job::plan_again(Pipeline& pipeline, std::string_view reason) {
  keep_decision(debug_of_run_, "run again", reason);
  debug_of_run_ = debug_.make_child("again");
  plan(pipeline);
}

void Job::compile_kernels_now(const std::string& reason) {
  compile_.defers_kernels = false;
  compile_.why_not_deferred = reason;
  entry().reason = "its kernels were not deferred: " + reason;
  plan_again(build_.pipeline(), record().reason);
}

StepName Job::name_for(std::string_view tool, const std::string& target) const {
  return {std::string(tool), record().source, target};
}

void Job::run_steps() {
  if (entry().reason.empty()) entry().reason = compilation_->miss_reason();
  std::vector<Task> tasks;
  for (size_t i = 0; i < compilation_->step_count(); ++i) {
    const Step& step = compilation_->step(i);
    tasks.push_back({.name = name_for(name_of(step.kind), step.target),
                     .after = step.after,
                     .run =
                         [this, i](StepContext& context) {
                           set_descriptor_limit_of_children(descriptor_limit_);
                           return compilation_->run_step(i, context);
                         },
                     .on_end =
                         [self = shared_from_this(), i](TaskEnd how, StepResult result) {
                           self->end_step(i, how, std::move(result));
                         }});
    compilation_->describe_size(i, tasks.back());
  }
  tasks_left_ = tasks.size();
  submit(std::move(tasks));
}

void Job::end_step(size_t index, TaskEnd how, StepResult result) {
  if (how == TaskEnd::kNotTried) {
    obstacle_ = trim(result.outcome.err);
    cancel_tasks();
  } else if (how == TaskEnd::kFinished) {
    // Earlier steps go on, since the plain command would have shown their messages first.
    const bool ok = result.outcome.status.ok();
    if (!ok) cancel_tasks(index + 1);
    step_failed_ |= !ok;
    if (result.follow_up && !over_ && !step_failed_) follow_up(std::move(result.follow_up));
    compilation_->set_result(index, std::move(result));
  }
  end_task();
}

void Job::follow_up(FollowUp work) {
  const Task task{.name = name_for("self-test"),
                  .run = std::move(work),
                  .on_end = [self = shared_from_this()](auto&&...) { self->end_task(); }};
  ++tasks_left_;
  submit({task});
}

void Job::end_task() {
  CUBAKE_ASSERT(tasks_left_ > 0);
  if (--tasks_left_ == 0 && !over_) end_steps();
}

void Job::end_steps() {
  tasks_.clear();
  if (!obstacle_.empty()) return pass_through(obstacle_);
  if (compilation_->used_own_streams()) {
    compile_.handling = Handling::kLeftToCaller;
    return pass_through("it uses the caller's streams, or a path through /proc/self/cwd");
  }
  if (const std::string why = compilation_->obstacle_to_deferring(); !why.empty()) {
    return compile_kernels_now(why);
  }
  const bool may_yet_succeed = step_failed_ && !compilation_->has_differing_kernel();
  if (may_yet_succeed && compilation_->has_doubtful_failure()) {
    entry().reason = "a step failed under a shortcut, so it was compiled again without";
    keep_first_failure(debug_, "shortcuts", compilation_->first_failure());
    return plan_again(build_.plain_pipeline(), record().reason);
  }
  if (may_yet_succeed && compilation_->defers_kernels()) {
    keep_first_failure(debug_, "lazy", compilation_->first_failure());
    return compile_kernels_now("they do not compile with empty kernels");
  }
  in_background([this] { compilation_->conclude(began_early_); },
                [this] {
                  waits_for_request_ = !requested_;
                  if (requested_) hand_over();
                });
}

void Job::hand_over() {
  if (retry_in_caller(compilation_->outcome())) return;
  const auto stale = std::make_shared<std::optional<std::string>>();
  in_background(
      [this, stale, umask = caller_ ? caller_->umask : 0] {
        if (began_early_) *stale = compilation_->changed_input();
        if (!*stale) compilation_->publish(umask);
      },
      [this, stale] {
        if (*stale) {
          entry().restarted = build_.journal.now();
          entry().reason = **stale + " changed after look-ahead read it";
          compile_.original = without_mirror(compile_.original);
          return plan_again(build_.pipeline(), record().reason);
        }
        build_.journal.add_headers(compilation_->header_costs());
        build_.journal.add_kernels(record().source, compilation_->kernels());
        entry().saved = compilation_->time_saved();
        entry().was_fetched = compilation_->was_fetched();
        end(compilation_->is_hit() ? CommandEnd::kCached : CommandEnd::kBuilt,
            compilation_->outcome());
      });
}

bool Job::retry_in_caller(const Outcome& outcome) {
  if (outcome.status.ok() || !caller_ || !caller_->has_larger_stack) return false;
  keep_first_failure(debug_, "stack limit", outcome);
  compile_.handling = Handling::kLeftToCaller;
  pass_through("it failed without the caller's larger stack");
  return true;
}

void Job::pass_through(const std::string& reason) {
  compilation_.reset();
  compile_.original = without_mirror(compile_.original);
  entry().reason = reason;
  keep_decision(debug_, "passed through", reason);
  if (!caller_) return end(CommandEnd::kCancelled, {});
  compile_.handling == Handling::kLeftToCaller ? lend_slot() : run_whole();
}

void Job::run_whole() {
  Task task{.name = name_for(compile_.links ? "link" : name_of(StepKind::kWhole))};
  task.run = [compile = compile_, &build = build_, debug = debug_,
              limit = descriptor_limit_.load()](StepContext& context) {
    set_descriptor_limit_of_children(limit);
    const Step step{.command = compile.original, .source = compile.source};
    return run_with_debugging(debug, 1, step, step.command.env, context, [&](StepContext& inner) {
      return run_in_place(compile, step, build.pipeline(), build.umask, inner);
    });
  };
  task.on_end = [this, self = shared_from_this()](TaskEnd how, const StepResult& result) {
    if (over_ || retry_in_caller(result.outcome)) return;
    if (how == TaskEnd::kNotTried) return lend_slot();
    Outcome outcome = result.outcome;
    outcome.out.insert(0, of_parts_.out);
    outcome.err.insert(0, of_parts_.err);
    end(CommandEnd::kPassedThrough, outcome);
  };
  submit({task});
}

void Job::lend_slot() {
  const Caller caller = caller_.value_or(Caller{});
  if (!caller.on_lent) return end(CommandEnd::kCancelled, {});
  Task task{.name = name_for(is_edge() ? "edge" : compile_.links ? "link" : "whole")};
  task.may_be_awaited = !is_edge() || caller.is_inside_edge;
  task.on_lent = [this, caller](TaskId id) {
    lent_ = true;
    caller.on_lent(id);
    return caller.pid;
  };
  task.on_end = [this, self = shared_from_this()](TaskEnd, const StepResult& result) {
    if (!over_) end(CommandEnd::kPassedThrough, result.outcome);
  };
  submit({task});
}

void Job::end_loan(const Outcome& outcome) {
  if (lent_) build_.executor.dispatcher().end_loan(tasks_.back(), outcome);
}

void Job::end(CommandEnd how, const Outcome& outcome) {
  const auto self = shared_from_this();
  CUBAKE_ASSERT(!over_);
  over_ = true;
  CommandRecord& record = entry();
  record.ended = build_.journal.now();
  record.end = outcome.status.ok() ? how : CommandEnd::kFailed;
  if (!outcome.status.ok()) {
    record.argv = compile_.original.argv;
    record.cwd = compile_.original.cwd;
    record.status = outcome.status;
    record.output = without_middle(outcome.out + outcome.err);
  }
  if (outcome.status.ok()) lazy::record_deferral(compile_, record);
  keep_outcome(debug_, outcome, describe(how));
  if (on_end_) on_end_(*this, caller_ && !lent_ ? std::optional(outcome) : std::nullopt);
}

}  // namespace cubake
