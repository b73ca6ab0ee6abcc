#include "stall/stall_watch.h"

#include <fmt/format.h>
#include <unistd.h>

#include <atomic>
#include <ctime>
#include <mutex>
#include <thread>
#include <utility>

#include "stall/proc_files.h"
#include "stall/reminders.h"
#include "stall/socket_counters.h"
#include "system/processes.h"

namespace cubake {
namespace {

// For how long no step has started or ended before anything is read.
constexpr Seconds kLull = 2;
constexpr Seconds kIdleInterval = 0.2;
constexpr Seconds kCompilingInterval = 4;
constexpr double kMostShareOfACore = 0.005;

Seconds thread_cpu_time() {
  timespec time{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<Seconds>(time.tv_sec) + static_cast<Seconds>(time.tv_nsec) * 1e-9;
}

// An edge that is no compile, such as CMake's download of a dependency, can stall like any process.
bool is_compiling(const BuildRecord& record, const Progress& progress) {
  if (!progress.running.empty()) {
    return std::ranges::any_of(progress.running, [&](std::uint32_t step) {
      return record.commands.at(record.steps.at(step).command).is_compile;
    });
  }
  return std::ranges::any_of(record.commands, [](const CommandRecord& command) {
    return command.is_compile && command.end == CommandEnd::kRunning;
  });
}

StallReport report_of(const std::vector<stall::Finding>& findings, Seconds still_for,
                      bool compiling) {
  StallReport report{.note = "earlier, the build stalled: " + findings.at(0).what};
  report.lines.push_back(fmt::format(
      "stalled for {}: {}", format_duration(still_for),
      compiling ? "no compiler makes progress" : "no compiler is running, and nothing else moves"));
  for (const stall::Finding& finding : findings) {
    report.lines.push_back("  " + finding.what);
    if (!finding.advice.empty()) report.lines.push_back("  fix: " + finding.advice);
  }
  return report;
}

}  // namespace

struct StallWatch::Shared {
  enum class Phase : std::uint8_t { kBusy, kCompiling, kNothingCompiles, kOver };

  Shared(pid_t top, const Environment& env) : launcher(top), redactor(env) {}

  void watch() {
    for (Phase now = phase; now != Phase::kOver; now = phase) {
      const Seconds before = thread_cpu_time();
      const auto status = status_of(launcher);
      // After Ctrl-Z the user knows why nothing moves.
      const bool is_paused = !status || status->state == 'T';
      if (now == Phase::kBusy || is_paused) {
        detector = {};
      } else {
        look(now == Phase::kCompiling);
      }
      const Seconds cost = thread_cpu_time() - before;
      const Seconds least = now == Phase::kCompiling ? kCompilingInterval : kIdleInterval;
      std::this_thread::sleep_for(std::chrono::duration<Seconds>(
          std::clamp(cost / kMostShareOfACore, least, kCompilingInterval)));
    }
  }

  void look(bool compiling) {
    std::vector<pid_t> pids = descendants_of(launcher);
    std::erase(pids, ::getpid());
    // What the engine keeps between steps, such as a compiler's snapshot, is meant to be idle.
    if (!compiling) {
      for (const pid_t own : descendants_of(::getpid())) std::erase(pids, own);
    }
    const Seconds now = monotonic_now();
    detector.observe(stall::read_activity(pids, now));
    if (!compiling && detector.wants_sockets(now)) {
      detector.observe_sockets(now, stall::read_socket_counters());
    }
    const Seconds still_for = detector.still_for();
    if (!reminders.should_look(still_for)) return;

    const stall::ProcessTree tree = stall::read_process_tree(pids, launcher, detector);
    for (const stall::Process& process : tree) redactor.learn(process.argv);
    const auto findings = stall::diagnose(tree, compiling, redactor);
    if (!reminders.should_say(findings, still_for)) return;
    StallReport fresh = report_of(findings, still_for, compiling);
    for (std::string& line : fresh.lines) line = redactor.text(line);
    const std::lock_guard lock(mutex);
    report = std::move(fresh);
  }

  std::atomic<Phase> phase = Phase::kBusy;
  std::mutex mutex;
  std::optional<StallReport> report;

  // Only the thread uses it.
  const pid_t launcher;
  Redactor redactor;
  stall::StallDetector detector;
  stall::Reminders reminders;
};

StallWatch::StallWatch(pid_t launcher, const Environment& env)
    : shared_(std::make_shared<Shared>(launcher, env)) {}

StallWatch::~StallWatch() { shared_->phase = Shared::Phase::kOver; }

std::optional<StallReport> StallWatch::check(const BuildRecord& record, const Progress& progress) {
  const size_t events = record.commands.size() + record.steps.size() + progress.steps_done;
  if (std::exchange(events_, events) != events) last_event_ = progress.now;
  if (progress.now - last_event_ < kLull) {
    shared_->phase = Shared::Phase::kBusy;
    return std::nullopt;
  }
  shared_->phase =
      is_compiling(record, progress) ? Shared::Phase::kCompiling : Shared::Phase::kNothingCompiles;
  try {
    if (!has_thread_) {
      std::thread([shared = shared_] {
        try {
          shared->watch();
        } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
          // The build matters more than its diagnosis.
        }
      }).detach();
    }
    has_thread_ = true;
  } catch (const std::system_error&) {
    last_event_ = progress.now;  // No thread can be started now.
  }
  const std::lock_guard lock(shared_->mutex);
  return std::exchange(shared_->report, std::nullopt);
}

}  // namespace cubake
