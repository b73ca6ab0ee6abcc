#include "schedule/history.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <mutex>

#include "schedule/history_file.h"
#include "schedule/task_graphs.h"
#include "support/error.h"
#include "support/files.h"
#include "support/text.h"
#include "system/installer_folders.h"

namespace cubake {
namespace {

// Memory is about the most that each tool takes on torch extensions; times are typical ones.
Estimate default_estimate(std::string_view tool) {
  static constexpr std::pair<std::string_view, Estimate> kDefaults[] = {
      {"preprocess", {1.5, 200 * kMiB}}, {"cudafe++", {10, 1280 * kMiB}},
      {"cicc", {20, 3584 * kMiB}},       {"ptxas", {5, 512 * kMiB}},
      {"fatbinary", {0.1, 64 * kMiB}},   {"host", {10, 1024 * kMiB}},
      {"compile", {35, 1536 * kMiB}},    {"whole", {60, 3584 * kMiB}},
  };
  for (const auto& [name, estimate] : kDefaults) {
    if (name == tool) return estimate;
  }
  return {1, 256 * kMiB};
}

// A source is identified by its name and its folder's name. If two sources have both in common, the
// only harm is a shared estimate.
std::string file_key(const StepName& step) {
  const std::string folder = folder_of(step.source);
  const bool is_random = is_unpacked_package(folder) || base_name(folder).starts_with(".tmp");
  const std::string_view parent = is_random ? "" : base_name(folder);
  return printable(step.tool) + '\t' + printable(parent) + '/' + printable(base_name(step.source)) +
         '\t';
}

std::string step_key(const StepName& step) {
  return file_key(step) + printable(step.target) + '\t';
}

Estimate with_margin(Estimate measured) {
  measured = scheduling::within_reason(measured);
  return {measured.duration, measured.memory + measured.memory / 16};
}

}  // namespace

namespace scheduling {

// What one tool has taken in this build.
class ToolAverage {
 public:
  void add(Estimate measured) {
    const auto memory = static_cast<double>(measured.memory);
    count_ += 1;
    seconds_ += measured.duration;
    bytes_ += memory;
    squared_bytes_ += memory * memory;
    most_bytes_ = std::max(most_bytes_, memory);
  }

  // This is not the maximum, because one huge step would then limit the whole build to a few slots.
  Estimate expected() const {
    const double mean = bytes_ / count_;
    const double deviation = std::sqrt(std::max(0.0, squared_bytes_ / count_ - mean * mean));
    const double memory = std::min(most_bytes_, mean + deviation);
    return {seconds_ / count_, static_cast<Bytes>(memory)};
  }

 private:
  double count_ = 0;
  double seconds_ = 0;
  double bytes_ = 0;
  double squared_bytes_ = 0;
  double most_bytes_ = 0;
};

}  // namespace scheduling

struct History::State {
  std::string path;
  std::mutex mutex;
  std::optional<scheduling::HistoryFile> saved;
  scheduling::Measurements learned;
  std::map<std::string, scheduling::ToolAverage> averages;

  std::optional<Estimate> find(const std::string& prefix) {
    const auto found = learned.lower_bound(prefix);
    if (found != learned.end() && found->first.starts_with(prefix)) return found->second;
    if (!saved) saved.emplace(path);
    return saved->find(prefix);
  }
};

History::History(std::string path) : state_(std::make_unique<State>()) {
  state_->path = std::move(path);
}
History::~History() = default;

Estimate History::estimate(const StepName& step) const {
  const std::lock_guard lock(state_->mutex);
  if (const auto same = state_->find(step_key(step))) return with_margin(*same);
  if (const auto other_target = state_->find(file_key(step))) return with_margin(*other_target);
  const auto average = state_->averages.find(step.tool);
  return average != state_->averages.end() ? with_margin(average->second.expected())
                                           : default_estimate(step.tool);
}

void History::learn(const StepName& step, Estimate measured) {
  measured = scheduling::within_reason(measured);
  const std::lock_guard lock(state_->mutex);
  state_->averages[step.tool].add(measured);
  // One source may be built twice, for two extensions. The larger run is the one to be ready for.
  Estimate& known = state_->learned[step_key(step)];
  known = {std::max(known.duration, measured.duration), std::max(known.memory, measured.memory)};
}

void History::save() {
  const std::lock_guard lock(state_->mutex);
  if (state_->learned.empty()) return;
  try {
    scheduling::HistoryFile::merge(state_->path, state_->learned);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    // A full or read-only cache folder costs the next build its estimates, and nothing else.
  }
}

}  // namespace cubake
