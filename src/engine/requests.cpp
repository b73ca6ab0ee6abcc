#include "engine/requests.h"

#include <sys/stat.h>

#include "support/file_identity.h"

namespace cubake {
namespace {

constexpr Seconds kWaitForSecond = 0.008;
constexpr Seconds kWaitInBurst = 0.04;
constexpr Seconds kLongestGathering = 0.3;
constexpr Seconds kLongestPlanning = 2;
// The build can overtake its scout. A guess this soon after the request is that same compile.
constexpr Seconds kLateGuess = 30;

// The same for a guess and for the request that it foresaw.
Digest guess_key(const Compile& compile) {
  const Command& command = compile.original;
  Words variables = command.env.entries();
  std::erase_if(variables, [](const std::string& entry) {
    return starts_with_any(entry, {"PWD=", "OLDPWD=", "_=", "SHLVL=", "MAX_JOBS="});
  });
  std::sort(variables.begin(), variables.end());
  Hasher hasher;
  hasher.add_field(command.program).add_field(command.cwd);
  for (const Words* words : {&command.argv, &compile.arguments, &std::as_const(variables)}) {
    hasher.add_field(std::to_string(words->size()));
    for (const std::string& word : *words) hasher.add_field(word);
  }
  return hasher.finish();
}

bool object_is_newer_than_source(const Compile& compile) {
  struct stat source {};
  struct stat object {};
  const std::string& cwd = compile.original.cwd;
  return ::stat(join_path(cwd, compile.source).c_str(), &source) == 0 &&
         ::stat(join_path(cwd, compile.object).c_str(), &object) == 0 &&
         to_nanoseconds(object.st_mtim) >= to_nanoseconds(source.st_mtim);
}

// The compiler writes to the engine, and so cannot see the terminal for itself.
void colour_as_on_terminal(Compile& compile) {
  const Environment& env = compile.original.env;
  if (compile.compiler == Compiler::kNvcc || is_one_of(env.get("TERM"), {"", "dumb"}) ||
      !env.get("NO_COLOR").empty()) {
    return;
  }
  compile.arguments.insert(compile.arguments.begin(), "-fdiagnostics-color=always");
}

}  // namespace

Requests::Requests(Workshop& shop)
    : shop_(shop),
      launch_state_(::getppid()),
      narrower_(shop.setup.settings.arch, shop.setup.command, shop.setup.folder,
                [&shop](const std::string& text) { shop.journal.note(text); }) {
  shop_.on_end = [this](Job& job, std::optional<Outcome> outcome) {
    end_job(job, std::move(outcome));
  };
}

void Requests::on_request(ClientId client, pid_t pid, Request request) {
  if (request.kind == RequestKind::kNote) {
    shop_.journal.note(request.text);
  } else if (request.kind == RequestKind::kAnnounce) {
    if (!closed_ && takes_guesses_) announce(request);
  } else if (closed_) {
    if (closing_status_) shop_.clients.reply(client, {.outcome = {*closing_status_}});
  } else if (const auto group = failed_groups_.find(request.group);
             group != failed_groups_.end() && !would_have_started(group->second, pid)) {
    refuse(client, group->second);
  } else {
    accept(client, pid, std::move(request));
  }
}

void Requests::announce(const Request& request) {
  has_scout_ = true;
  Compile compile = narrower_.read_guess(request.command);
  if (compile.handling != Handling::kPlanned) return;
  // The scout's ninja starts from nothing, but the real one will skip what is up to date.
  if (request.group != 0 && object_is_newer_than_source(compile)) return;
  const Digest identity = guess_key(compile);
  const auto asked = last_asked_.find(identity);
  const bool is_late =
      asked != last_asked_.end() && shop_.journal.now() < asked->second + kLateGuess;
  if (is_late || guessed_.contains(identity)) return;
  note_arrival();
  announced_.insert(identity);
  compile.replaces_its_object = asked == last_asked_.end();
  const auto job = std::make_shared<Job>(shop_, std::move(compile), false);
  guessed_[identity] = job;
  job->start();
}

void Requests::accept(ClientId client, pid_t pid, Request request) {
  const ProcessState state(pid);
  const Caller caller{
      client,
      pid,
      request.umask,
      request.group,
      request.keep_going,
      request.parent_slot != 0,
      request.plain_jobs,
      state.limit(RLIMIT_NOFILE).rlim_cur,
      state.ignored_signals(),
      state.limit(RLIMIT_STACK).rlim_cur > launch_state_.limit(RLIMIT_STACK).rlim_cur};
  if (request.parent_slot != 0) shop_.dispatcher.recall_slot(task_of(request.parent_slot));
  if (request.group != 0) note_arrival();
  const bool is_edge = request.kind == RequestKind::kSlot;
  Compile compile =
      is_edge ? Compile{.original = std::move(request.command)} : read_compile(request.command);
  if (is_edge) {
    compile.pass_through(request.text.empty() ? "it is not a compile" : request.text,
                         Handling::kLeftToCaller);
  } else {
    if (const auto obstacle = state.obstacle(launch_state_, compile)) {
      if (compile.handling == Handling::kPlanned) {
        shop_.journal.note("some compiles run plainly: " + *obstacle);
        drop_guesses();
      }
      compile.reason = *obstacle;
      compile.handling = Handling::kLeftToCaller;
    }
    compile = narrower_.read_request(std::move(compile), static_cast<std::uint64_t>(client), pid);
  }
  if (compile.handling == Handling::kPlanned) {
    const Digest identity = guess_key(compile);
    // A recipe of make or a script could rename the object and run the same command again.
    compile.replaces_its_object = (request.is_ninjas_edge || announced_.contains(identity)) &&
                                  !last_asked_.contains(identity);
    last_asked_[identity] = shop_.journal.now();
    if (auto guess = guessed_.extract(identity)) {
      asked_[caller.client] = guess.mapped();
      return guess.mapped()->request(caller);
    }
    // Guesses are never coloured, and one build should not mix two keys for the cache.
    if (request.terminal && !has_scout_) colour_as_on_terminal(compile);
  }
  const auto job = std::make_shared<Job>(shop_, std::move(compile), is_edge);
  asked_[caller.client] = job;
  job->request(caller);
  job->start();
}

// The build's other compiles are likely to be like this one, and would then be done twice.
void Requests::drop_guesses() {
  takes_guesses_ = false;
  for (const auto& [identity, job] : std::exchange(guessed_, {})) job->cancel();
}

bool Requests::is_gathering() const {
  const Seconds now = shop_.journal.now();
  return now < gather_until_ ||
         (has_scout_ && now < burst_start_ + kLongestPlanning && shop_.workers.has_backlog());
}

void Requests::note_arrival() {
  const Seconds now = shop_.journal.now();
  if (now < gather_until_) {
    gather_until_ = std::min(now + kWaitInBurst, burst_start_ + kLongestGathering);
  } else if (shop_.dispatcher.is_idle()) {
    burst_start_ = now;
    gather_until_ = now + (has_scout_ ? kWaitInBurst : kWaitForSecond);
  }
}

void Requests::end_job(Job& job, std::optional<Outcome> outcome) {
  const std::optional<Caller>& caller = job.caller();
  if (!caller) {
    std::erase_if(guessed_, [&](const auto& entry) { return entry.second.get() == &job; });
    return;
  }
  asked_.erase(caller->client);
  if (job.record().end != CommandEnd::kFailed)
    narrower_.on_success(static_cast<std::uint64_t>(caller->client));
  if (job.record().end == CommandEnd::kFailed && caller->group != 0 && !caller->keep_going &&
      !failed_groups_.contains(caller->group)) {
    return stop_group(job, std::move(outcome));
  }
  if (outcome) shop_.clients.reply(caller->client, {.outcome = std::move(*outcome)});
}

// A plain ninja finishes the edges that it began before the failed one, and those that ran beside
// it. Process ids give the order of their starts.
bool Requests::would_have_started(FailedGroup& group, pid_t caller) {
  if (group.room == 0) return caller < group.failed_caller;
  --group.room;
  return true;
}

// ninja was started wide, so it would wait for hundreds of commands that it would never have begun.
// It prints a line for each, and so gets the real error after those, where people look.
void Requests::stop_group(const Job& failed, std::optional<Outcome> outcome) {
  const Caller caller = failed.caller().value_or(Caller{});
  FailedGroup& group = failed_groups_[caller.group];
  group.subject = base_name(failed.record().source);
  group.failed_caller = caller.pid;
  group.room = std::max(caller.plain_jobs, 1U) - 1;
  std::multimap<pid_t, ClientId> edges;
  for (const auto& [client, job] : asked_) {
    const Caller other = job->caller().value_or(Caller{});
    if (other.group == caller.group) edges.emplace(other.pid, client);
  }
  for (const auto& [pid, client] : edges) {
    if (would_have_started(group, pid) || asked_.at(client)->is_lent()) continue;
    asked_.extract(client).mapped()->cancel();
    refuse(client, group);
    group.leaving.insert(client);
  }
  if (!outcome) return;
  if (group.leaving.empty()) return shop_.clients.reply(caller.client, {.outcome = *outcome});
  group.failure.emplace(caller.client, std::move(*outcome));
}

void Requests::refuse(ClientId client, const FailedGroup& group) {
  const std::string line = "cubake: skipped, because " + printable(group.subject) + " failed\n";
  shop_.clients.reply(client, {.outcome = {.status = {1}, .err = line}});
}

void Requests::on_outcome(ClientId client, const Outcome& outcome) {
  const auto found = asked_.find(client);
  if (found != asked_.end()) std::shared_ptr(found->second)->end_loan(outcome);
}

void Requests::on_gone(ClientId client) {
  if (const auto job = asked_.extract(client)) job.mapped()->cancel();
  for (auto& [number, group] : failed_groups_) {
    if (group.leaving.erase(client) == 0 || !group.leaving.empty() || !group.failure) continue;
    shop_.clients.reply(group.failure->first, {.outcome = std::move(group.failure->second)});
  }
}

void Requests::cancel_all(std::optional<ExitStatus> status) {
  for (const auto& [identity, job] : std::exchange(guessed_, {})) job->cancel();
  std::erase_if(asked_, [&](const auto& entry) {
    const bool is_lent = entry.second->is_lent();
    const std::uint64_t ignored = entry.second->caller().value_or(Caller{}).ignored_signals;
    const bool is_deaf =
        status && status->signal != 0 && (ignored >> (status->signal - 1) & 1) != 0;
    if ((is_lent || is_deaf) && !closed_) return false;
    entry.second->cancel();
    if (status && !is_lent) shop_.clients.reply(entry.first, {.outcome = {*status}});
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
  for (const auto& [client, job] : asked_) {
    if (job->is_lent()) pids.push_back(job->caller().value_or(Caller{}).pid);
  }
  return pids;
}

}  // namespace cubake
