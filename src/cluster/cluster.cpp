#include "cluster/cluster.h"

#include <fmt/format.h>

#include <csignal>

#include "support/error.h"
#include "support/files.h"

namespace cubake {
namespace {

constexpr unsigned kTriesAway = 2;
constexpr unsigned kFailuresUntilRest = 4;
constexpr Seconds kRest = 60;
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

// Turns a run that cannot be used into the failure that it is.
RemoteResult judged(RemoteResult delivery, const RemoteAction& action, const std::string& folder) {
  const Outcome& outcome = delivery.outcome;
  if (delivery.status != RemoteStatus::kRan) return delivery;
  if (outcome.status.signal == SIGKILL) {
    return {RemoteStatus::kOutOfMemory, "it was killed on " + delivery.node};
  }
  if (outcome.status.ok() ? exists(join_path(folder, action.outputs.front()))
                          : is_compile_error(outcome)) {
    return delivery;
  }
  const std::string_view said = trim(outcome.err);
  return {RemoteStatus::kRefused,
          fmt::format("it gave no output on {} (status {}){}{}", delivery.node,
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
  if (!action) return here.run(step, context);
  std::optional<StepResult> result;
  std::string note;
  context.try_remotely([&](Bytes memory) {
    result = run_away(*action, memory, context, note);
    return result.has_value();
  });
  if (!result && context.stopped()) return stopped_result();
  if (!result) result = here.run(step, context);
  result->note += (result->note.empty() || note.empty() ? "" : "; ") + note;
  return std::move(*result);
}

std::optional<StepResult> Cluster::run_away(const RemoteAction& action, Bytes memory,
                                            StepContext& context, std::string& note) {
  for (unsigned tries = 0; tries < kTriesAway; ++tries) {
    const Seconds start = monotonic_now();
    RemoteResult delivery;
    try {
      // A folder for each try, so that one that was given up cannot write over another's outputs.
      const TemporaryFolder folder(action.work_folder, "away");
      delivery = backend_->run(action, memory, folder.path(), [&] { return context.stopped(); });
      if (context.stopped()) break;
      delivery = judged(std::move(delivery), action, folder.path());
      if (delivery.status == RemoteStatus::kRan) take_outputs(action, folder.path());
    } catch (const Error& error) {
      delivery = {.problem = error.what()};
    }
    if (delivery.status == RemoteStatus::kRan) {
      const Seconds travel = std::max(0.0, monotonic_now() - start - delivery.tool_time);
      note_success(travel);
      return StepResult{.outcome = delivery.outcome, .node = delivery.node, .travel = travel};
    }
    note = "on the cluster, " + delivery.problem;
    note_failure(
        fmt::format("{} failed on the cluster: {}; such steps are run again, in the end here",
                    base_name(action.program), delivery.problem));
    if (delivery.status == RemoteStatus::kRefused) break;
    if (delivery.status == RemoteStatus::kOutOfMemory) memory *= 2;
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
  if (++failures_in_a_row_ >= kFailuresUntilRest) rests_until_ = monotonic_now() + kRest;
}

Cluster::Status Cluster::status() {
  const BackendState state = backend_->state();
  const std::lock_guard lock(mutex_);
  if (warning_.empty() && !state.problem.empty()) {
    warning_ = "cannot use the cluster: " + state.problem + "; steps run here";
  }
  Status status{state.room, state.connected, warning_};
  if (monotonic_now() < rests_until_) status.room.cores = 0;
  // The least of the latest few, as the others may have paid for a worker's start or its tools.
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
