#include "cluster/cluster.h"

#include <fmt/format.h>

#include <csignal>

#include "support/error.h"
#include "support/files.h"

namespace cubake {
namespace {

constexpr unsigned kRemoteTries = 2;
constexpr unsigned kFailuresUntilPause = 4;
constexpr Seconds kPause = 60;
constexpr size_t kOverheadsKept = 9;

// Only a complaint about the source is believed. Any other failure may be the node's own.
bool is_compile_error(const Outcome& outcome) {
  const std::string text = to_lower(outcome.err);
  constexpr int kLoaderFailed = 127;
  return outcome.status.signal == 0 && outcome.status.code != kLoaderFailed &&
         contains_any(text, {"error:", "error #", "error   :", "unresolved extern"}) &&
         !contains_any(
             text, {"catastrophic", "internal error", "llvm error", "no space", "quota exceeded",
                    "out of memory", "memory allocation", "could not open", "error while writing"});
}

// Marks a run as failed if it was killed or left no usable result.
RemoteResult checked(RemoteResult remote, const RemoteAction& action, const std::string& folder) {
  const Outcome& outcome = remote.outcome;
  if (remote.status != RemoteStatus::kRan) return remote;
  if (outcome.status.signal == SIGKILL) {
    return {RemoteStatus::kOutOfMemory, "it was killed on " + remote.node};
  }
  if (outcome.status.ok() ? exists(join_path(folder, action.outputs.front()))
                          : is_compile_error(outcome)) {
    return remote;
  }
  const std::string_view said = trim(outcome.err);
  return {RemoteStatus::kRefused,
          fmt::format("it gave no output on {} (status {}){}{}", remote.node,
                      outcome.status.shell_code(), said.empty() ? "" : ": ",
                      said.substr(0, std::min<size_t>(said.find('\n'), 200)))};
}

void take_outputs(const RemoteAction& action, const std::string& folder) {
  for (const std::string& name : action.outputs) {
    const std::string path = join_path(folder, name);
    if (exists(path)) move_file(path, join_path(action.work_folder, name));
  }
}

class ClusterRunner : public Runner {
 public:
  ClusterRunner(Runner& inner, Cluster* cluster) : inner_(inner), cluster_(cluster) {}

  StepResult run(const Step& step, StepContext& context) override {
    return cluster_ != nullptr ? cluster_->run(step, inner_, context) : inner_.run(step, context);
  }

 private:
  Runner& inner_;
  Cluster* cluster_;
};

}  // namespace

StepResult Cluster::run(const Step& step, Runner& here, StepContext& context) {
  const std::optional<RemoteAction> action = action_of(step);
  if (!action) {
    context.explain("cluster", "not used: it is a light step, or needs this machine");
    return here.run(step, context);
  }
  std::optional<StepResult> result;
  std::string note;
  context.try_remotely([&](Bytes memory) {
    result = run_remotely(*action, memory, context, note);
    return result.has_value();
  });
  if (!result && context.stopped()) return stopped_result();
  if (!result && note.empty()) {
    context.explain("cluster", "not used: it ends sooner here, or the cluster has no room");
  }
  if (!result) result = here.run(step, context);
  result->note += (result->note.empty() || note.empty() ? "" : "; ") + note;
  return std::move(*result);
}

std::optional<StepResult> Cluster::run_remotely(const RemoteAction& action, Bytes memory,
                                                StepContext& context, std::string& note) {
  for (unsigned tries = 0; tries < kRemoteTries; ++tries) {
    const Seconds start = monotonic_now();
    RemoteResult remote;
    try {
      // A folder for each try, so that one that was given up cannot write over another's outputs.
      const TemporaryFolder folder(action.work_folder, "away");
      remote = backend_->run(action, memory, folder.path(), [&] { return context.stopped(); });
      if (context.stopped()) break;
      const Outcome outcome = remote.outcome;
      const bool ran = remote.status == RemoteStatus::kRan;
      remote = checked(std::move(remote), action, folder.path());
      if (ran && remote.status != RemoteStatus::kRan) context.keep_failure("cluster", outcome);
      if (remote.status == RemoteStatus::kRan) take_outputs(action, folder.path());
    } catch (const Error& error) {
      remote = {.problem = error.what()};
    }
    if (remote.status == RemoteStatus::kRan) {
      const Seconds travel = std::max(0.0, monotonic_now() - start - remote.tool_time);
      note_success(travel);
      context.explain("cluster", "ran on " + remote.node);
      return StepResult{.outcome = remote.outcome, .node = remote.node, .travel = travel};
    }
    note = "on the cluster, " + remote.problem;
    context.explain("cluster", "failed: " + remote.problem);
    note_failure(
        fmt::format("{} failed on the cluster: {}; such steps are run again, in the end here",
                    base_name(action.program), remote.problem));
    if (remote.status == RemoteStatus::kRefused) break;
    if (remote.status == RemoteStatus::kOutOfMemory) memory *= 2;
    const ClusterCapacity room = backend_->state().room;
    if (room.cores == 0 || memory > room.largest) break;
  }
  return std::nullopt;
}

void Cluster::note_success(Seconds overhead) {
  const std::lock_guard lock(mutex_);
  failures_in_a_row_ = 0;
  overheads_.push_back(overhead);
  if (overheads_.size() > kOverheadsKept) overheads_.pop_front();
}

void Cluster::note_failure(const std::string& warning) {
  const std::lock_guard lock(mutex_);
  if (warning_.empty()) warning_ = warning;
  if (++failures_in_a_row_ >= kFailuresUntilPause) paused_until_ = monotonic_now() + kPause;
}

Cluster::Status Cluster::status() {
  const BackendState state = backend_->state();
  const std::lock_guard lock(mutex_);
  if (warning_.empty() && !state.problem.empty()) {
    warning_ = "cannot use the cluster: " + state.problem + "; steps run here";
  }
  Status status{state.room, state.connected, warning_};
  if (monotonic_now() < paused_until_) status.room.cores = 0;
  // This is the smallest of the latest few overheads, since the others may have paid for a worker's
  // start or its tools.
  if (overheads_.size() == kOverheadsKept) {
    status.room.overhead = *std::min_element(overheads_.begin(), overheads_.end());
  }
  return status;
}

std::unique_ptr<Cluster> open_cluster(std::string_view kind, const Environment& env) {
  return kind == "ray" ? std::make_unique<Cluster>(open_ray(env)) : nullptr;
}

std::unique_ptr<Runner> make_cluster_runner(Runner& inner, Cluster* cluster) {
  return std::make_unique<ClusterRunner>(inner, cluster);
}

}  // namespace cubake
