#include "lazy/command/kernel_build.h"

#include <fmt/format.h>
#include <poll.h>
#include <sys/signalfd.h>

#include <ctime>

#include "cache/remote/remote_cache.h"
#include "gpu/kernel_names.h"
#include "lazy/kernel/device_compile.h"
#include "system/scratch.h"

namespace cubake::lazy {
namespace {

constexpr int kLongestPollMs = 50;

// Threads inherit the mask, so this comes before any is started.
Fd watch_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) {
    struct sigaction action {};
    ::sigaction(signal, nullptr, &action);
    if (action.sa_handler != SIG_IGN) sigaddset(&signals, signal);
  }
  ::sigprocmask(SIG_BLOCK, &signals, nullptr);
  ::signal(SIGCHLD, SIG_DFL);  // If it were ignored, no exit status could be read.
  return Fd(::signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));
}

Settings for_kernels(Settings settings, const Environment& env) {
  settings.verify = false;
  settings.debug_dir.clear();
  return with_writable_cache(std::move(settings), env);
}

std::string first_error_in(const Outcome& outcome) {
  if (outcome.status.signal != 0) {
    return fmt::format("the compiler died of signal {}; it may need more free memory",
                       outcome.status.signal);
  }
  const std::string all = strip_escapes(outcome.err + outcome.out);
  const auto lines = split_fields(all, "\n");
  const auto error = std::ranges::find_if(lines, [](auto line) {
    return contains_any(line, {"error", "fatal"});
  });
  return fmt::format("{}. A build without --lazy shows all messages",
                     trim(error != lines.end() ? *error : all.substr(0, all.find('\n'))));
}

}  // namespace

KernelBuild::KernelBuild(const Settings& settings, Environment env, KernelCache& cache)
    : settings_(for_kernels(settings, env)),
      env_(std::move(env)),
      cache_(cache),
      signals_(watch_signals()),
      machine_(env_),
      scratch_(choose_scratch_parent(env_, settings_.cache_dir)),
      executor_({settings_, env_, machine_, capacity_of(settings_, machine_.limits()),
                 scratch_.path(), groups_}),
      context_(executor_, journal_, settings_, env_, 0) {
  allow_descriptors(executor_.setup().capacity.descriptors);
  journal_.record.unix_time = std::time(nullptr);
  journal_.record.jobs = slots();
  journal_.record.cpus = machine_.limits().cpus;
}

KernelBuild::~KernelBuild() {
  if (RemoteCache* remote = context_.remote_cache()) remote->stop_waiting();
  executor_.abandon_tasks();
}

void KernelBuild::add(const Unit& unit, const Chunks& chunks, Urgency urgency) {
  if (!units_.try_emplace(unit).second) return;
  const Recipe& recipe = *unit.recipe;
  // The history must not take a kernel's time and memory for those of its whole file.
  const std::string subject =
      unit.kernel.empty() ? recipe.source : recipe.source + ": " + short_name_of(unit.kernel);
  const std::uint32_t command = journal_.record.commands.size();
  journal_.record.commands.push_back(
      {.source = subject, .is_cuda = true, .arrived = journal_.now(), .requested = journal_.now()});
  const Step& compile = recipe.images.at(unit.image).compile;
  const auto code = std::make_shared<UnitCode>();
  Task task{.name = {std::string(name_of(compile.kind)), subject, compile.target}};
  task.run = [this, unit, code, &chunks](StepContext& context) {
    return run(unit, chunks, *code, context);
  };
  task.on_end = [this, unit, code, command](TaskEnd how, const StepResult& result) {
    if (how == TaskEnd::kNotTried) {
      const std::string_view line = trim(result.outcome.err);
      units_[unit] = {.failure = std::string(line.substr(line.find(' ') + 1))};
      journal_.record.commands[command].end = CommandEnd::kCancelled;
    } else {
      end(unit, command, std::move(*code), result);
    }
  };
  executor_.submit(journal_, command, {task}, urgency);
}

void KernelBuild::end(const Unit& unit, std::uint32_t command, UnitCode code,
                      const StepResult& result) {
  const Outcome& outcome = result.outcome;
  units_[unit] = {std::move(code), outcome.status.ok() ? "" : first_error_in(outcome)};
  CommandRecord& record = journal_.record.commands[command];
  record.ended = journal_.now();
  record.end = !outcome.status.ok()               ? CommandEnd::kFailed
               : result.origin == Origin::kCached ? CommandEnd::kCached
                                                  : CommandEnd::kBuilt;
  if (outcome.status.ok()) return;
  record.status = outcome.status;
  record.output = outcome.out + outcome.err;
}

std::optional<UnitCode> KernelBuild::find_or_wait(const Unit& unit, Claim* claim,
                                                  StepContext& context) {
  if (claim != nullptr && !claim->take()) context.wait_without_slot([&] { return claim->take(); });
  std::optional<UnitCode> found = cache_.find(unit);
  RemoteCache* remote = context_.remote_cache();
  return found || remote == nullptr || context.stopped() ? found : cache_.pull(unit, *remote);
}

StepResult KernelBuild::run(const Unit& unit, const Chunks& chunks, UnitCode& code,
                            StepContext& context) try {
  const std::unique_ptr<Claim> claim = cache_.claim(unit);
  if (std::optional<UnitCode> found = find_or_wait(unit, claim.get(), context)) {
    code = std::move(*found);
    return {.origin = Origin::kCached};
  }
  if (context.stopped()) return stopped_result();
  const Recipe& recipe = *unit.recipe;
  const auto fetch = [&] { return fetcher_.fetch(recipe.toolkit.version, context); };
  DeviceCompile compile(recipe, unit.image, chunks, locate_toolkit(recipe.toolkit, env_, fetch),
                        scratch_.path(), *context_.pipeline().dropping, context);
  {
    const std::scoped_lock lock(mutex_);
    compiling_.insert(unit);
  }
  const auto kernel = std::ranges::find(recipe.kernels, unit.kernel, &Kernel::name);
  code = {};
  if (unit.kernel.empty()) {
    compile.compile_whole_file();
  } else if (kernel == recipe.kernels.end()) {
    code.why_whole_file = "its recipe does not list it";
  } else {
    code.why_whole_file = compile.compile_alone(*kernel).value_or("");
  }
  if (code.why_whole_file.empty()) code.fatbin = compile.fatbin();
  cache_.keep(unit, code, compile.total().outcome.usage.cpu, context_.remote_cache());
  return compile.total();
} catch (const StepFailure& failure) {
  return failure.result;
}

const KernelBuild::Done* KernelBuild::result_of(const Unit& unit) const {
  const auto found = units_.find(unit);
  if (found == units_.end()) return nullptr;
  const std::optional<Done>& done = found->second;
  return done ? &*done : nullptr;
}

bool KernelBuild::is_compiling(const Unit& unit) {
  const std::scoped_lock lock(mutex_);
  return compiling_.contains(unit);
}

bool KernelBuild::advance() {
  executor_.check();
  executor_.dispatcher().admit();
  pollfd entries[] = {{executor_.fd(), POLLIN, 0}, {signals_.get(), POLLIN, 0}};
  ::poll(entries, 2, kLongestPollMs);
  if (entries[0].revents != 0) executor_.deliver();
  signalfd_siginfo info{};
  if (::read(signals_.get(), &info, sizeof info) > 0) signal_ = static_cast<int>(info.ssi_signo);
  return signal_ == 0;
}

void KernelBuild::close() {
  if (RemoteCache* remote = context_.remote_cache()) {
    remote->finish([this] {
      pollfd entry{signals_.get(), POLLIN, 0};
      return ::poll(&entry, 1, 0) > 0;
    });
    for (const std::string& line : {remote->warning(), remote->transfer_summary()}) {
      if (!line.empty()) journal_.note(line);
    }
  }
  executor_.close();
}

}  // namespace cubake::lazy
