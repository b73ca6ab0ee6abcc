#include "engine/engine.h"

#include <sys/resource.h>

#include <cmath>
#include <ctime>

#include "engine/build.h"
#include "expiry/dates.h"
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

}  // namespace

void run_engine(const EngineSetup& setup, Fd listener, LaunchChannel channel) {
  Journal journal{.record = {.argv = setup.command.argv,
                             .cwd = setup.command.cwd,
                             .unix_time = std::time(nullptr),
                             .jobs = setup.capacity.slots,
                             .cpus = setup.machine.limits().cpus}};
  const bool abandoned = serve_build(setup, journal, std::move(listener), std::move(channel));
  backdate_expiring_outputs(setup.folder);
  if (abandoned) return remove_tree(setup.folder);
  journal.record.wall = journal.now();
  journal.record.cpu += cpu_time_of(RUSAGE_SELF) + cpu_time_of(RUSAGE_CHILDREN);
  close_build(journal.record, setup.settings, setup.command.env);
}

}  // namespace cubake
