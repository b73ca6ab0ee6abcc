#include "engine/engine.h"

#include <sys/resource.h>

#include <cmath>
#include <ctime>

#include "engine/build.h"
#include "expiry/dates.h"
#include "report/tally.h"
#include "support/file_identity.h"
#include "support/process.h"

namespace cubake {
namespace {

void run_event_loop(Executor& executor, Build& build) {
  while (!build.is_over()) {
    const Seconds deadline = build.next_check();
    const Seconds wait =
        std::min(deadline, executor.next_check().value_or(deadline)) - monotonic_now();
    std::vector<pollfd> entries = {{executor.fd(), POLLIN, 0}};
    build.add_to_poll(entries);
    ::poll(entries.data(), entries.size(), std::max(0, static_cast<int>(std::ceil(wait * 1e3))));

    if (entries[0].revents != 0) executor.deliver();
    build.serve(&entries[1]);
    executor.check();
    if (build.wants_steps_started()) executor.dispatcher().admit();
    build.check();
  }
}

// Returns whether the launcher was killed.
bool serve_build(const EngineSetup& setup, Journal& journal, Fd listener, LaunchChannel channel) {
  Executor executor({setup.settings, setup.command.env, setup.machine, setup.capacity, setup.folder,
                     setup.groups});
  Build build(setup, executor, journal, std::move(listener), std::move(channel));
  // It is destroyed before the build, because running steps use the build's pipeline.
  const struct StopSteps {
    Executor& executor;
    ~StopSteps() { executor.abandon_tasks(); }
  } stop_steps{executor};
  run_event_loop(executor, build);
  build.finish_uploads();
  executor.close();
  build.close();
  return build.was_abandoned();
}

void count_usage(const BuildRecord& record, const Settings& settings, std::int64_t started_ns) {
  if (record.commands.empty() || !settings.cache || settings.verify) return;
  const Tally tally = tally_of(record);
  add_usage(settings,
            {.hits = tally.cached,
             .remote_hits = tally.fetched,
             .misses = tally.compiles - tally.cached - tally.passed_through - tally.cancelled,
             .passed_through = tally.passed_through,
             .saved_ms = static_cast<std::uint64_t>(tally.saved * 1e3),
             .traffic = record.traffic,
             .last_start_ns = static_cast<std::uint64_t>(started_ns)});
}

}  // namespace

void run_engine(const EngineSetup& setup, Fd listener, LaunchChannel channel) {
  Journal journal{.record = {.argv = setup.command.argv,
                             .cwd = setup.command.cwd,
                             .unix_time = std::time(nullptr),
                             .jobs = setup.capacity.slots,
                             .cpus = setup.machine.limits().cpus}};
  const std::int64_t started_ns = file_clock_ns();
  const bool abandoned = serve_build(setup, journal, std::move(listener), std::move(channel));
  backdate_expiring_outputs(setup.folder);
  if (abandoned) return remove_tree(setup.folder);
  journal.record.wall = journal.now();
  journal.record.cpu += cpu_time_of(RUSAGE_SELF) + cpu_time_of(RUSAGE_CHILDREN);
  count_usage(journal.record, setup.settings, started_ns);
  close_build(journal.record, setup.settings, setup.command.env);
}

}  // namespace cubake
