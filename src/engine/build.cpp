#include "engine/build.h"

#include <csignal>
#include <thread>

#include "arch/narrower.h"
#include "cache/remote/remote_cache.h"
#include "lazy/defer/deferrer.h"
#include "lazy/defer/stray_objects.h"
#include "support/error.h"
#include "support/process.h"
#include "system/process_status.h"
#include "system/processes.h"

namespace cubake {
namespace {

constexpr Seconds kDisplayInterval = 0.25;
constexpr Seconds kClosingInterval = 0.02;
// After a kill, how long to turn away commands that were already on their way.
constexpr Seconds kTimeForLateCommands = 0.3;
constexpr std::chrono::seconds kLongestClosing{10};

Rewrites rewrites_for(const EngineSetup& setup, Journal& journal) {
  Rewrites rewrites;
  const auto note = [&journal](const std::string& text) { journal.note(text); };
  if (!setup.settings.arch.empty()) {
    rewrites.push_back(
        std::make_unique<Narrower>(setup.settings.arch, setup.command, setup.folder, note));
  }
  if (setup.settings.lazy) {
    rewrites.push_back(std::make_unique<lazy::Deferrer>(setup.command, setup.folder, note));
  } else {
    rewrites.push_back(std::make_unique<lazy::StrayObjects>(note));
  }
  return rewrites;
}

}  // namespace

Build::Build(const EngineSetup& setup, Executor& executor, Journal& journal, Fd listener,
             LaunchChannel channel)
    : setup_(setup),
      journal_(journal),
      display_(make_display(setup.settings, setup.command.env)),
      channel_(std::move(channel)),
      clients_(std::move(listener), setup.capacity.clients),
      context_(executor, journal, setup.settings, setup.command.env, setup.umask),
      advisor_(setup, context_, *display_),
      requests_(
          context_, clients_, rewrites_for(setup, journal),
          [this](const Compile& compile) { observe(compile); },
          [this](const std::string& line) { advisor_.say_once(line); }),
      next_display_(monotonic_now() + kDisplayInterval) {}

void Build::add_to_poll(std::vector<pollfd>& entries) {
  entries.push_back({leave_at_ ? -1 : channel_.fd(), POLLIN, 0});
  clients_.add_to_poll(entries);
}

void Build::serve(const pollfd* entries) {
  clients_.serve(&entries[1], requests_);
  if (entries[0].revents != 0) on_launch_event();
}

Seconds Build::next_check() const {
  const Seconds now = monotonic_now();
  const Seconds next = leave_at_ ? now + kClosingInterval : next_display_;
  const Seconds burst_end = requests_.burst().end();
  return burst_end > now ? std::min(next, burst_end) : next;
}

void Build::check() {
  advisor_.report_cluster();
  if (leave_at_ || monotonic_now() < next_display_) return;
  next_display_ = monotonic_now() + kDisplayInterval;
  // Ctrl-Z stops the launcher and the command, but not the engine.
  suspended_ = is_suspended(::getppid());
  const Progress progress = context_.executor.progress(journal_);
  display_->update(journal_.record, estimate_.apply(progress));
  advisor_.advise(progress);
}

bool Build::wants_steps_started() const { return !requests_.burst().is_arriving() && !suspended_; }

bool Build::is_over() const {
  return leave_at_ && monotonic_now() >= *leave_at_ && !journal_.has_open_tasks();
}

void Build::on_launch_event() {
  const std::optional<LaunchEvent> event = channel_.receive();
  if (!event) return end_abandoned_build();
  if (event->kind == LaunchEvent::kStarted) {
    command_ = event->pid;
  } else if (event->kind == LaunchEvent::kInterrupted) {
    interruption_ = event->status;
    requests_.cancel_all(interruption_);
  } else {
    // A last note may have been sent just before the command ended.
    clients_.drain(requests_);
    journal_.record.status = event->status;
    journal_.record.cpu = event->cpu;
    requests_.close(event->status.ok() ? std::nullopt : interruption_);
    leave_at_ = 0;
    if (interruption_) exit_soon();
  }
}

void Build::end_abandoned_build() {
  std::vector<pid_t> roots = requests_.borrowers();
  if (command_ != 0) roots.insert(roots.begin(), command_);
  std::vector<pid_t> pids;
  for (const pid_t root : roots) {
    pids.push_back(root);
    for (const pid_t below : descendants_of(root)) pids.push_back(below);
  }
  requests_.close(ExitStatus{.signal = SIGTERM});
  end_processes(pids);
  abandoned_ = true;
  exit_soon();
  leave_at_ = monotonic_now() + kTimeForLateCommands;
}

void Build::exit_soon() const {
  if (RemoteCache* remote = context_.remote_cache()) remote->stop_waiting();
  // A worker can be stuck in a read for ever, as on a dead mount, and nothing can cancel that.
  std::thread([folder = setup_.folder, is_last = abandoned_] {
    std::this_thread::sleep_for(kLongestClosing);
    if (is_last) remove_tree(folder);
    ::_exit(1);
  }).detach();
}

void Build::finish_uploads() {
  RemoteCache* remote = context_.remote_cache();
  if (remote == nullptr) return;
  remote->finish([this] {
    pollfd launcher{channel_.fd(), POLLIN, 0};
    return interruption_ || abandoned_ || ::poll(&launcher, 1, 0) > 0;
  });
}

void Build::observe(const Compile& compile) {
  advisor_.observe(compile);
  if (!setup_.settings.compile_commands.empty()) compile_commands_.add(compile);
}

void Build::close() {
  advisor_.add_closing_notes();
  try {
    compile_commands_.merge_into(setup_.settings.compile_commands);
  } catch (const Error& error) {
    complain(error.what());
  }
}

}  // namespace cubake
