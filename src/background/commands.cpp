#include "background/commands.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "background/guard.h"
#include "background/processes.h"
#include "compiler/read_compile.h"
#include "executor/pipeline.h"
#include "shortcut/edited_source.h"
#include "shortcut/late_fatbin/late_fatbin.h"
#include "support/detachment.h"
#include "support/error.h"
#include "support/files.h"
#include "system/scratch.h"

namespace cubake::background {
namespace {

// Other packages may never come, so the build must not go short of memory for them.
constexpr Bytes kLeastMemoryForOpening = 8 * kGiB;

// Each may fail, and the work is then only less polite.
void yield_to_other_programs() {
  ::setpriority(PRIO_PROCESS, 0, 19);
  // The kernel shares the processor among sessions first, whatever their processes' priorities.
  for (const auto& [file, value] : {std::pair{"autogroup", "19"}, {"oom_score_adj", "1000"}}) {
    const Fd setting(::open(join_path("/proc/self", file).c_str(), O_WRONLY | O_CLOEXEC));
    write_all(setting.get(), value);
  }
}

// A process that was killed may have left a gigabyte. Only the holder of the lock may call this.
void remove_leftovers(const std::string& parent, const std::string& prefix) {
  for (const std::string& name : list_folder(parent)) {
    const std::string path = join_path(parent, name);
    struct stat info {};
    if (name.starts_with(prefix) && ::lstat(path.c_str(), &info) == 0 &&
        info.st_uid == ::geteuid()) {
      remove_tree(path);
    }
  }
}

// Runs the preprocessors and the steps that lead to the host compiler, which keep what they make.
// The GPU's other steps are left out, and their outputs end that compile as soon as it has begun.
void run_host_steps(const Compile& compile, const Settings& settings,
                    const TemporaryFolder& scratch, Guard& guard) {
  Pipeline pipeline(settings, scratch.path(), nullptr, nullptr);
  const TemporaryFolder work(scratch.path(), "w");
  const std::unique_ptr<CachedCompile> cached = pipeline.cache->begin(compile, work.path());
  const Plan plan = cached->stabilise(compile.compiler->plan(compile, work.path(), ""));
  pipeline.shared->expect(plan);
  const std::unique_ptr<Runner> runner = pipeline.runner_for(*cached);
  for (const Step& step : plan.steps) {
    if (guard.stopped()) return;
    const bool has_includes_to_keep =
        step.kind == StepKind::kPreprocess && !only_makes_header(step);
    if (!has_includes_to_keep && (!step.target.empty() || step.kind == StepKind::kBundle)) {
      for (const std::string& name : step.outputs) {
        if (!exists(work / name)) write_file(work / name, "#include \"/dev/null/nothing\"\n");
      }
      continue;
    }
    const StepResult result = run_with_late_fatbin(
        step, settings, {}, guard,
        [&](const Step& changed) { return cached->run_step(changed, *runner, guard); });
    if (!result.outcome.status.ok()) return;
  }
}

// The package's own source is about to be deleted, so a file with only its opening stands in.
Compile compile_of_opening(const Compile& compile, const std::string& opening,
                           const TemporaryFolder& scratch) {
  const std::string source = scratch / ("opening" + std::string(extension_of(compile.source)));
  write_file(source, opening + "int opening() { return 0; }\n");
  Command command = compile.original;
  std::ranges::replace(command.argv, compile.source, source);
  command.cwd = scratch.path();
  return read_compile(command);
}

}  // namespace

int precompile_command(Settings settings, const Words& words) {
  close_inherited_descriptors();
  const Environment env = Environment::current();
  const Compile compile =
      words.size() < 2
          ? Compile()
          : read_compile({words[0], Words(words.begin() + 1, words.end()), current_folder(), env});
  if (compile.handling != Handling::kPlanned) {
    throw Error("`cubake background precompile` is for builds to run, and got no compile from one");
  }
  Detachment detachment;
  ::setsid();
  const std::string opening = env.get(kOpeningVariable);
  const bool has_room = opening.empty() || Machine(env).free_memory() >= kLeastMemoryForOpening;
  const Claim claimed =
      has_room ? claim(settings, compile.compiler->traits.targets_gpus, opening) : Claim();
  // Only now, so that a `background stop` right after the build finds this process.
  detachment.release();
  if (claimed.name.empty()) return 0;
  yield_to_other_programs();
  settings.jobs = 1;
  Guard guard(settings, env);
  // A killed compiler leaves its temporary files. Here they go with the folder.
  const std::string parent = choose_scratch_parent(env, settings.cache_dir);
  const std::string prefix = claimed.name + '-';
  remove_leftovers(parent, prefix);
  const TemporaryFolder scratch(parent, prefix);
  Compile contained = compile;
  contained.original.env = env.with("TMPDIR", scratch.path());
  if (!opening.empty()) contained = compile_of_opening(contained, opening, scratch);
  if (contained.handling == Handling::kPlanned) run_host_steps(contained, settings, scratch, guard);
  return 0;
}

int stop_command(const Settings& settings) {
  const size_t count = stop_all(settings);
  fmt::print("{}\n", count == 0 ? "nothing runs in the background"
                                : fmt::format("stopped {} of precompiling", counted(count, "run")));
  return 0;
}

}  // namespace cubake::background
