#include <sys/mman.h>
#include <sys/resource.h>

#include "run/runner.h"
#include "run/watch/log_format.h"
#include "run/watch/log_reader.h"
#include "support/fd.h"
#include "support/preloading.h"

namespace cubake {
namespace {

// In memory, so that a full disk cannot fault a compiler that writes to it.
Fd make_log() {
  rlimit limit{};
  if (::getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur < kWatchLogSize) return Fd();
  Fd log(::memfd_create("watch", MFD_CLOEXEC));
  if (log && ::ftruncate(log.get(), kWatchLogSize) != 0) log.reset();
  return log;
}

std::optional<std::string> events_in(const Fd& log) {
  std::uint64_t used = 0;
  if (::pread(log.get(), &used, sizeof used, 0) != sizeof used ||
      used > kWatchLogSize - kWatchLogHeader) {
    return std::nullopt;
  }
  std::string events(used, '\0');
  if (::pread(log.get(), events.data(), used, kWatchLogHeader) != static_cast<ssize_t>(used)) {
    return std::nullopt;
  }
  return events;
}

class WatchingRunner : public Runner {
 public:
  explicit WatchingRunner(Runner& inner) : inner_(inner) {}

  StepResult run(const Step& step, StepContext& context) override {
    const Fd log = runs_host_compiler(step) && library_.is_installed() ? make_log() : Fd();
    if (!log) return inner_.run(step, context);

    Step watched = step;
    watched.command.env = library_.added_to(step.command.env)
                              .with(kWatchLogVariable, path_for_children(log))
                              // A ccache that poses as the compiler would answer in its place.
                              .with("CCACHE_DISABLE", "1");
    StepResult result = inner_.run(watched, context);
    if (const auto events = events_in(log)) {
      result.accesses = read_watch_log(*events, step, result.outcome.status.code != 0);
    }
    return result;
  }

 private:
  Runner& inner_;
  const PreloadedLibrary library_{"libcubake-watch.so"};
};

}  // namespace

std::unique_ptr<Runner> make_watching_runner(Runner& inner) {
  return std::make_unique<WatchingRunner>(inner);
}

}  // namespace cubake
