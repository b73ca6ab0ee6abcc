#include "engine/requests.h"

#include <unistd.h>

#include "compiler/read_compile.h"

namespace cubake {
namespace {

// The protocol numbers a lent slot from 1, so that 0 can mean none.
std::uint64_t slot_of(TaskId task) { return static_cast<std::uint64_t>(task) + 1; }
TaskId task_of(std::uint64_t slot) { return static_cast<TaskId>(slot - 1); }

// The compiler writes to the engine, and so cannot see the terminal for itself.
void colour_as_on_terminal(Compile& compile) {
  const Environment& env = compile.original.env;
  const std::string_view option = compile.compiler->traits.colour_option;
  if (option.empty() || is_one_of(env.get("TERM"), {"", "dumb"}) || !env.get("NO_COLOR").empty()) {
    return;
  }
  compile.arguments.emplace(compile.arguments.begin(), option);
}

Compile read_edge(const Request& request) {
  Compile edge{.original = request.command};
  edge.pass_through(request.text.empty() ? "it is not a compile" : request.text,
                    Handling::kLeftToCaller);
  return edge;
}

}  // namespace

Requests::Requests(BuildContext& build, Clients& clients, Rewrites rewrites, Observer observer,
                   Say say)
    : build_(build),
      clients_(clients),
      rewrites_(std::move(rewrites)),
      observer_(std::move(observer)),
      say_(std::move(say)),
      launch_state_(::getppid()),
      burst_(build.executor),
      speculative_(build) {}

void Requests::on_request(ClientId client, pid_t pid, Request request) {
  if (request.kind == RequestKind::kNote) {
    build_.journal.note(request.text);
  } else if (request.kind == RequestKind::kSay) {
    say_(request.text);
  } else if (request.kind == RequestKind::kWithdraw) {
    speculative_.withdraw(request.text);
  } else if (request.kind == RequestKind::kAnnounce) {
    if (!closed_ && speculative_.is_accepting()) announce(request);
  } else if (closed_) {
    if (closing_status_) clients_.reply(client, {.outcome = {*closing_status_}});
  } else if (const auto failed = failed_ninjas_.find(request.group);
             failed != failed_ninjas_.end() && !failed->second.would_have_started(pid)) {
    failed->second.refuse(client);
  } else {
    accept(client, pid, request);
  }
}

void Requests::announce(const Request& request) {
  burst_.expect_look_ahead();
  Compile compile = read_compile(request.command);
  // An early guess may be withdrawn, and must then leave no advice or compile_commands entry.
  if (request.text.empty()) observer_(compile);
  for (const auto& rewrite : rewrites_) compile = rewrite->preview(std::move(compile));
  if (const auto job =
          speculative_.announce(std::move(compile), request.group != 0, request.text)) {
    burst_.note_arrival();
    job->start();
  }
}

Compile Requests::read_request(ClientId client, const ProcessState& caller,
                               const Request& request) {
  if (request.kind == RequestKind::kSlot) return read_edge(request);
  Compile compile = read_compile(request.command);
  if (const auto obstacle = caller.obstacle(launch_state_, compile)) {
    if (compile.handling == Handling::kPlanned) {
      build_.journal.note("some compiles run plainly: " + *obstacle);
      // The build's other compiles are likely to be like this one, and would then be done twice.
      speculative_.stop();
    }
    compile.reason = *obstacle;
    compile.handling = Handling::kLeftToCaller;
  }
  observer_(compile);
  for (const auto& rewrite : rewrites_) {
    compile = rewrite->apply(std::move(compile), static_cast<std::uint64_t>(client), caller.pid());
  }
  return compile;
}

Caller Requests::make_caller(ClientId client, const ProcessState& state, const Request& request) {
  return {.pid = state.pid(),
          .umask = request.umask,
          .group = request.group,
          .descriptor_limit = state.limit(RLIMIT_NOFILE).rlim_cur,
          .is_inside_edge = request.parent_slot != 0,
          .has_larger_stack =
              state.limit(RLIMIT_STACK).rlim_cur > launch_state_.limit(RLIMIT_STACK).rlim_cur,
          .on_lent = [this, client](TaskId task) {
            clients_.reply(client, {.verdict = Verdict::kRunIt, .slot = slot_of(task)});
          }};
}

void Requests::accept(ClientId client, pid_t pid, const Request& request) {
  const ProcessState state(pid);
  if (request.parent_slot != 0)
    build_.executor.dispatcher().recall_slot(task_of(request.parent_slot));
  if (request.group != 0) burst_.note_arrival();
  Compile compile = read_request(client, state, request);

  std::shared_ptr<Job> job;
  if (compile.handling == Handling::kPlanned) {
    job = speculative_.claim(compile, request.is_ninjas_edge);
    // Speculative jobs are never coloured, and one build should not mix two keys for the cache.
    if (request.terminal && !burst_.has_look_ahead()) colour_as_on_terminal(compile);
  }
  const bool is_new = job == nullptr;
  if (is_new) job = std::make_shared<Job>(build_, std::move(compile));
  waiting_[client] = {
      job, pid, request.group, request.keep_going, request.plain_jobs, state.ignored_signals()};
  job->request(make_caller(client, state, request),
               [this, client](const Job& ended, std::optional<Outcome> outcome) {
                 end_job(client, ended, std::move(outcome));
               });
  if (is_new) job->start();
}

void Requests::end_job(ClientId client, const Job& job, std::optional<Outcome> outcome) {
  const Waiting waiting = waiting_.at(client);
  waiting_.erase(client);
  if (job.record().end != CommandEnd::kFailed) {
    for (const auto& rewrite : rewrites_) rewrite->on_success(static_cast<std::uint64_t>(client));
  } else if (waiting.ninja != 0 && !waiting.keep_going && !failed_ninjas_.contains(waiting.ninja)) {
    FailedNinja& ninja = stop_ninja(waiting);
    if (outcome) ninja.report_failure(client, std::move(*outcome));
    return;
  }
  if (outcome) clients_.reply(client, {.outcome = std::move(*outcome)});
}

FailedNinja& Requests::stop_ninja(const Waiting& failed) {
  FailedNinja& ninja = failed_ninjas_
                           .try_emplace(failed.ninja, clients_, failed.job->record().source,
                                        failed.pid, failed.plain_jobs)
                           .first->second;
  std::multimap<pid_t, ClientId> edges;
  for (const auto& [client, other] : waiting_) {
    if (other.ninja == failed.ninja) edges.emplace(other.pid, client);
  }
  for (const auto& [pid, client] : edges) {
    if (ninja.would_have_started(pid) || waiting_.at(client).job->is_lent()) continue;
    waiting_.extract(client).mapped().job->cancel();
    ninja.refuse_before_failure(client);
  }
  return ninja;
}

void Requests::on_outcome(ClientId client, const Outcome& outcome) {
  const auto found = waiting_.find(client);
  if (found != waiting_.end()) std::shared_ptr(found->second.job)->end_loan(outcome);
}

void Requests::on_gone(ClientId client) {
  if (const auto gone = waiting_.extract(client)) gone.mapped().job->cancel();
  for (auto& [number, ninja] : failed_ninjas_) ninja.on_gone(client);
}

void Requests::cancel_all(std::optional<ExitStatus> status) {
  speculative_.cancel_all();
  const int signal = status.value_or(ExitStatus{}).signal;
  std::erase_if(waiting_, [&](const auto& entry) {
    const auto& [client, waiting] = entry;
    const bool is_lent = waiting.job->is_lent();
    const bool ignores_signal = signal != 0 && (waiting.ignored_signals >> (signal - 1) & 1) != 0;
    if ((is_lent || ignores_signal) && !closed_) return false;
    waiting.job->cancel();
    if (status && !is_lent) clients_.reply(client, {.outcome = {*status}});
    return true;
  });
}

void Requests::close(std::optional<ExitStatus> status) {
  closed_ = true;
  closing_status_ = status;
  cancel_all(status);
}

std::vector<pid_t> Requests::borrowers() const {
  std::vector<pid_t> pids;
  for (const auto& [client, waiting] : waiting_) {
    if (waiting.job->is_lent()) pids.push_back(waiting.pid);
  }
  return pids;
}

}  // namespace cubake
