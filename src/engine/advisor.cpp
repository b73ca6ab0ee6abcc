#include "engine/advisor.h"

#include <fmt/format.h>
#include <unistd.h>

#include "arch/gpus.h"
#include "background/processes.h"
#include "cache/remote/remote_cache.h"
#include "compiler/compiler.h"
#include "engine/lazy_hint.h"
#include "lazy/defer/closing_notes.h"
#include "support/error.h"
#include "support/redact.h"

namespace cubake {
namespace {

// A shorter build reports trouble with the remote cache only in its closing lines.
constexpr Seconds kEarliestRemoteWarning = 60;

}  // namespace

Advisor::Advisor(const EngineSetup& setup, BuildContext& build, Display& display)
    : setup_(setup), build_(build), display_(display), stalls_(::getppid(), setup.command.env) {}

void Advisor::warn(const std::string& text) {
  if (!text.empty() && build_.journal.note(text)) display_.say(text);
}

// An installer runs a package's script several times.
void Advisor::say_once(const std::string& line) {
  if (said_.insert(line).second) display_.say(printable(Redactor(setup_.command.env).text(line)));
}

void Advisor::observe(const Compile& compile) {
  if (!setup_.settings.arch.empty() || compile.links) return;
  try {
    const auto targets = compile.compiler->read_targets(compile.original);
    if (targets && !targets->images().empty()) {
      targets_.add(targets->images(), targets->is_relocatable());
    }
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): --arch could not narrow it either.
  }
}

void Advisor::advise(const Progress& progress) {
  RemoteCache* remote = build_.remote_cache();
  if (remote != nullptr && progress.now > kEarliestRemoteWarning) warn(remote->warning());
  warn_of_idle_cores();
  if (setup_.settings.quiet) return;
  if (!setup_.settings.lazy) {
    suggest_arch(progress.time_left);
    suggest_lazy(progress);
  }
  report_stall(progress);
}

void Advisor::warn_of_idle_cores() {
  const unsigned cpus = setup_.machine.limits().cpus;
  const unsigned slots = setup_.capacity.slots;
  if (!setup_.settings.jobs_from_max_jobs || slots >= cpus || !build_.executor.is_saturated())
    return;
  warn(fmt::format("MAX_JOBS={} leaves {} of {} cores idle; cubake stays inside memory without it",
                   setup_.settings.jobs.value_or(0), cpus - slots, cpus));
}

void Advisor::suggest_arch(Seconds time_left) {
  if (suggested_arch_ || !targets_.deserves_hint(build_.journal.now(), time_left)) return;
  suggested_arch_ = true;
  const auto gpus = std::make_shared<std::vector<ListedTarget>>();
  build_.executor.workers().run(
      true, [this, gpus] { *gpus = visible_gpus(setup_.command.env); },
      [this, gpus, time_left] {
        if (const auto hint = targets_.hint(*gpus, time_left)) display_.say(*hint);
      });
}

void Advisor::suggest_lazy(const Progress& progress) {
  if (suggested_lazy_) return;
  if (const auto hint = lazy_hint(build_.journal.record, progress)) {
    suggested_lazy_ = true;
    display_.say(*hint);
  }
}

void Advisor::report_stall(const Progress& progress) {
  if (build_.executor.has_remote_steps()) stalls_.note_headway(progress.now);
  if (const auto stall = stalls_.check(build_.journal.record, progress)) {
    for (const std::string& line : stall->lines) display_.say(line);
    build_.journal.note(stall->note);
  }
}

void Advisor::report_cluster() {
  const Cluster::Status& now = build_.executor.cluster_status();
  if (now.warning != cluster_.warning) warn(now.warning);
  const bool has_joined = now.connected && !cluster_.connected;
  cluster_ = now;
  if (!has_joined) return;
  if (now.room.cores == 0) {
    return warn("the cluster has no free core on another node; steps run here until it has");
  }
  display_.say(fmt::format("the cluster lends {} and {}", counted(now.room.cores, "core"),
                           format_size(now.room.memory)));
}

void Advisor::add_closing_notes() {
  Journal& journal = build_.journal;
  for (const std::string& line : lazy::closing_notes(journal.record)) journal.note(line);
  if (RemoteCache* remote = build_.remote_cache()) {
    for (const std::string& line : {remote->warning(), remote->transfer_summary()}) {
      if (!line.empty()) journal.note(line);
    }
    journal.record.traffic = remote->traffic();
  }
  const std::string problem = build_.pipeline().cache->write_problem();
  if (!problem.empty() && !journal.record.steps.empty()) {
    journal.note("warning: the cache did not keep this build's results: " + problem);
  }
  if (build_.executor.dispatcher().has_wanted_cluster() && !cluster_.connected &&
      cluster_.warning.empty()) {
    journal.note("the cluster had not answered when the build ended; steps ran here");
  }
  const Settings& settings = build_.pipeline().settings;
  if (build_.pipeline().shared->has_left_work() && !background::running(settings).empty()) {
    journal.note(
        "headers for the next package are being precompiled; `cubake background stop` ends that");
  }
  if (!build_.debug.is_on()) return;
  journal.note("--debug kept this build in " + build_.debug.path());
  const std::string error = build_.debug.first_error();
  if (!error.empty()) journal.note("--debug could not keep everything: " + error);
}

}  // namespace cubake
