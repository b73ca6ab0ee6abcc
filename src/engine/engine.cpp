#include "engine/engine.h"

#include <fmt/format.h>
#include <sys/resource.h>

#include <cmath>
#include <csignal>
#include <ctime>
#include <thread>

#include "arch/gpus.h"
#include "arch/narrowed_outputs.h"
#include "cache/remote/remote_cache.h"
#include "engine/requests.h"
#include "stall/stall_watch.h"
#include "support/process.h"
#include "system/process_status.h"
#include "system/processes.h"

namespace cubake {
namespace {

constexpr Seconds kDisplayInterval = 0.25;
// After a kill, how long to turn away commands that were already on their way.
constexpr Seconds kLastOrders = 0.3;
constexpr std::chrono::seconds kLongestClosing{10};
// A shorter build hears of trouble with the remote cache in its closing lines alone.
constexpr Seconds kTooLongToKeepWarnings = 60;

Settings with_real_jobs(const EngineSetup& setup) {
  Settings settings = setup.settings;
  settings.jobs = setup.capacity.slots;
  return settings;
}

class Engine {
 public:
  Engine(const EngineSetup& setup, Journal& journal, Fd listener, Lifeline lifeline)
      : setup_(setup),
        journal_(journal),
        lifeline_(std::move(lifeline)),
        clients_(std::move(listener), setup.capacity.clients),
        remote_cache_(open_remote_cache(setup.settings, setup.command.env)),
        cluster_(open_cluster(setup.settings.cluster, setup.command.env)),
        route_(with_real_jobs(setup), setup.folder, remote_cache_.get(), cluster_.get()),
        workers_(mailbox_, setup.capacity.workers),
        dispatcher_(setup, journal, mailbox_, *route_.shared),
        shop_{setup,
              journal,
              clients_,
              workers_,
              dispatcher_,
              route_,
              [this]() -> Route& { return plain_route(); }},
        requests_(shop_),
        stalls_(::getppid(), setup.command.env) {}

  void run() {
    while (!leave_at_ || journal_.now() < *leave_at_ || !dispatcher_.is_idle()) {
      wait_and_serve();
      const Seconds now = journal_.now();
      if (now >= next_reading_ && !dispatcher_.is_idle()) {
        dispatcher_.watch_memory();
        dispatcher_.watch_time();
        next_reading_ = now + dispatcher_.sampling_interval();
      }
      if (cluster_) dispatcher_.hear(cluster_->status());
      if (!requests_.is_gathering() && !suspended_) dispatcher_.admit();
      if (now >= next_display_ && !leave_at_) show_progress();
    }
    if (remote_cache_) close_remote_cache();
    workers_.finish();
    mailbox_.deliver();
    dispatcher_.close();
  }

  bool was_abandoned() const { return abandoned_; }

 private:
  Route& plain_route() {
    if (!plain_route_) {
      Settings settings = setup_.settings;
      settings.shortcuts = false;
      // A compile error has been round the cluster by now.
      plain_route_.emplace(settings, setup_.folder, remote_cache_.get(), nullptr);
    }
    return *plain_route_;
  }

  void close_remote_cache() {
    remote_cache_->finish([this] {
      pollfd launcher{lifeline_.fd(), POLLIN, 0};
      return interruption_ || abandoned_ || ::poll(&launcher, 1, 0) > 0;
    });
    for (const std::string& line : {remote_cache_->warning(), remote_cache_->account()}) {
      if (!line.empty()) journal_.note(line);
    }
  }

  void wait_and_serve() {
    const Seconds now = journal_.now();
    Seconds until = leave_at_ ? now + 0.02 : next_display_;
    if (!dispatcher_.is_idle()) until = std::min(until, next_reading_);
    if (requests_.gathering_until() > now) until = std::min(until, requests_.gathering_until());

    std::vector<pollfd> entries = {{mailbox_.fd(), POLLIN, 0},
                                   {leave_at_ ? -1 : lifeline_.fd(), POLLIN, 0}};
    clients_.add_to_poll(entries);
    ::poll(entries.data(), entries.size(),
           std::max(0, static_cast<int>(std::ceil((until - now) * 1e3))));
    if (entries[0].revents != 0) mailbox_.deliver();
    clients_.serve(&entries[2], requests_);
    if (entries[1].revents != 0) hear_launcher();
  }

  void hear_launcher() {
    const std::optional<LaunchEvent> event = lifeline_.receive();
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
      if (interruption_) hurry();
    }
  }

  void hurry() const {
    if (remote_cache_) remote_cache_->stop_waiting();
    // A worker can be stuck in a read for ever, as on a dead mount, and nothing can cancel that.
    std::thread([folder = setup_.folder, is_last = abandoned_] {
      std::this_thread::sleep_for(kLongestClosing);
      if (is_last) remove_tree(folder);
      ::_exit(1);
    }).detach();
  }

  void end_abandoned_build() {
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
    hurry();
    leave_at_ = journal_.now() + kLastOrders;
  }

  void suggest_arch(Seconds time_left) {
    if (suggested_arch_ || !requests_.targets().deserves_hint(journal_.now(), time_left)) {
      return;
    }
    suggested_arch_ = true;
    const auto gpus = std::make_shared<std::vector<ListedTarget>>();
    workers_.run(
        true, [this, gpus] { *gpus = visible_gpus(setup_.command.env); },
        [this, gpus, time_left] {
          if (const auto hint = requests_.targets().hint(*gpus, time_left)) {
            journal_.display->say(*hint);
          }
        });
  }

  void show_progress() {
    next_display_ = journal_.now() + kDisplayInterval;
    // Ctrl-Z stops the launcher and the command, but not the engine.
    suspended_ = is_suspended(::getppid());
    if (remote_cache_ && journal_.now() > kTooLongToKeepWarnings) {
      if (const std::string line = remote_cache_->warning(); !line.empty()) journal_.warn(line);
    }
    const unsigned cpus = setup_.machine.limits().cpus;
    if (setup_.settings.jobs_from_max_jobs && setup_.capacity.slots < cpus &&
        dispatcher_.is_saturated()) {
      journal_.warn(fmt::format(
          "MAX_JOBS={} leaves {} of {} cores idle; cubake stays inside memory without it",
          setup_.settings.jobs.value_or(0), cpus - setup_.capacity.slots, cpus));
    }
    const Progress progress = dispatcher_.progress();
    journal_.display->update(journal_.record, progress);
    if (setup_.settings.quiet) return;
    suggest_arch(progress.time_left);
    if (dispatcher_.has_steps_away()) stalls_.note_headway(progress.now);
    if (const auto stall = stalls_.check(journal_.record, progress)) {
      for (const std::string& line : stall->lines) journal_.display->say(line);
      journal_.note(stall->note);
    }
  }

  const EngineSetup& setup_;
  Journal& journal_;
  Lifeline lifeline_;
  Clients clients_;
  std::unique_ptr<RemoteCache> remote_cache_;
  std::unique_ptr<Cluster> cluster_;
  Route route_;
  std::optional<Route> plain_route_;
  Mailbox mailbox_;
  Workers workers_;
  Dispatcher dispatcher_;
  Workshop shop_;
  Requests requests_;
  StallWatch stalls_;
  pid_t command_ = 0;
  std::optional<ExitStatus> interruption_;
  std::optional<Seconds> leave_at_;
  Seconds next_reading_ = 0;
  Seconds next_display_ = kDisplayInterval;
  bool abandoned_ = false;
  bool suspended_ = false;
  bool suggested_arch_ = false;
};

}  // namespace

void run_engine(const EngineSetup& setup, Fd listener, Lifeline lifeline) {
  const Environment& env = setup.command.env;
  Journal journal{.record = {.argv = setup.command.argv,
                             .cwd = setup.command.cwd,
                             .unix_time = std::time(nullptr),
                             .jobs = setup.capacity.slots,
                             .cpus = setup.machine.limits().cpus},
                  .display = make_display(setup.settings, env)};
  bool abandoned = false;
  {
    Engine engine(setup, journal, std::move(listener), std::move(lifeline));
    engine.run();
    abandoned = engine.was_abandoned();
  }
  journal.display.reset();
  backdate_narrowed_outputs(setup.folder);
  if (abandoned) return remove_tree(setup.folder);
  journal.record.wall = journal.now();
  journal.record.cpu += cpu_time_of(RUSAGE_SELF) + cpu_time_of(RUSAGE_CHILDREN);
  close_build(journal.record, setup.settings, env);
}

}  // namespace cubake
