#include "schedule/history.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <mutex>
#include <set>

#include "schedule/history_file.h"
#include "schedule/task_graphs.h"
#include "support/error.h"
#include "support/files.h"
#include "support/text.h"
#include "system/installer_folders.h"

namespace cubake {
namespace {

constexpr double kTypicalInput = 17 * kMiB;
constexpr double kDoubtOfGuess = 3;
constexpr double kDoubtOfLargeHeaders = 0.4;
constexpr double kDoubtOfRatio = 0.7;

// Memory is about the most that each tool takes on torch extensions; times are typical ones.
Estimate default_estimate(std::string_view tool) {
  static constexpr std::pair<std::string_view, Estimate> kDefaults[] = {
      {"preprocess", {1.5, 200 * kMiB}}, {"cudafe++", {17, 1280 * kMiB}},
      {"cicc", {15, 3584 * kMiB}},       {"ptxas", {5, 512 * kMiB}},
      {"fatbinary", {0.1, 64 * kMiB}},   {"host", {20, 1024 * kMiB}},
      {"compile", {42, 1536 * kMiB}},    {"whole", {60, 3584 * kMiB}},
      {"self-test", {12, 1280 * kMiB}},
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

Estimate with_margin(Estimate measured, double doubt) {
  measured = scheduling::within_reason(measured);
  return {measured.duration, measured.memory + measured.memory / 16, doubt};
}

// A parser's time grows faster than its input, which is mostly libraries' templates. Shared headers
// save or repeat only the parse, which grows with the input itself.
double weight_of_text(const StepName& step) {
  if (step.input == 0) return step.time_factor * step.header_weight;
  const double size = static_cast<double>(step.input) / kTypicalInput;
  const double plain = std::clamp(std::pow(size, 3), 0.05, 2.0);
  return std::clamp(plain + (step.time_factor - 1) * size, 0.25 * plain, 2.2 * plain);
}

// The step's likely time, as a multiple of its tool's typical one. Kernels are the package's own
// text.
double weight_of(const StepName& step) {
  constexpr double kTypicalOwnText = 12 * 1024;
  if (step.tool == "ptxas" && step.input > 0) return static_cast<double>(step.input) / kMiB;
  const double weight = weight_of_text(step);
  if (step.own_text == 0) return weight;
  const double ratio = std::clamp(static_cast<double>(step.own_text) / kTypicalOwnText, 0.25, 6.0);
  return weight * std::pow(ratio, is_one_of(step.tool, {"cicc", "ptxas"}) ? 0.5 : 0.1);
}

// Steps that are weighed by their input have an average of their own, as do those with large
// headers. So do C++ files that include only a part of torch's API, because their times vary
// widely.
std::string average_key(const StepName& step) {
  if (step.header_weight < 1) return step.tool + "\tpart";
  return step.tool + (step.input > 0 || step.has_large_headers ? "\t" : "");
}

// Any file's kernels may take long, and only running cicc shows whose do. So it goes ahead of the
// steps whose time can be foreseen, and so does the work that others wait for.
Seconds lead_of(const StepName& step) {
  constexpr Seconds kLead = 30;
  return is_one_of(step.tool, {"cicc", "preprocess"}) || step.time_factor > 1 ? kLead : 0;
}

}  // namespace

namespace scheduling {

// What one tool has taken in this build.
class ToolAverage {
 public:
  void add(const StepName& step, Estimate measured) {
    const auto memory = static_cast<double>(measured.memory);
    files_.insert(step.source);
    weight_ += weight_of(step);
    count_ += 1;
    seconds_ += measured.duration;
    bytes_ += memory;
    squared_bytes_ += memory * memory;
    most_bytes_ = std::max(most_bytes_, memory);
  }

  void add_overdue(const StepName& step, Seconds duration) {
    overdue_weight_ += weight_of(step);
    overdue_seconds_ += duration;
  }
  void forget_overdue() { overdue_weight_ = overdue_seconds_ = 0; }

  /// `pace` scales the typical time of a step with large headers.
  Estimate expected(const StepName& step, double pace) const {
    const double weight = weight_ + overdue_weight_;
    Estimate estimate = default_estimate(step.tool);
    if (step.has_large_headers) estimate.duration *= pace;
    if (weight > 0) estimate.duration = (seconds_ + overdue_seconds_) / weight;
    estimate.duration *= weight_of(step);
    if (count_ == 0) {
      // Until the tool has run once, even a small input may be slow.
      const bool is_unforeseen = !step.has_large_headers;
      if (is_unforeseen && step.input > 0)
        estimate.duration = std::max(estimate.duration, default_estimate(step.tool).duration / 2);
      estimate.doubt = is_unforeseen ? kDoubtOfGuess : kDoubtOfLargeHeaders;
      estimate.is_guess = true;
      return estimate;
    }

    // This is not the maximum, because one huge step would then limit the whole build to a few
    // slots.
    const double mean = bytes_ / count_;
    const double deviation = std::sqrt(std::max(0.0, squared_bytes_ / count_ - mean * mean));
    estimate.memory = static_cast<Bytes>(std::min(most_bytes_, mean + deviation));
    const double doubt = step.has_large_headers ? kDoubtOfLargeHeaders : 1;
    return with_margin(estimate, doubt / std::sqrt(static_cast<double>(files_.size())));
  }

 private:
  std::set<std::string> files_;
  double count_ = 0;
  double weight_ = 0;
  double overdue_weight_ = 0;
  double overdue_seconds_ = 0;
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
  // The steps with large headers show how fast this machine parses, whichever tool it is.
  Seconds parsing_time = 0;
  Seconds typical_parsing_time = 0;
  Seconds preprocessing_time = 1;
  Seconds typical_preprocessing_time = 1;

  // These sums count each target for which both tools have run. They start at a step's worth, so
  // that one short step does not decide.
  Seconds ptxas_time = 10;
  Seconds cicc_time = 20;

  double ptxas_per_cicc() const { return ptxas_time / cicc_time; }

  std::optional<Seconds> time_of_cicc_before(const StepName& step) const {
    if (step.tool != "ptxas") return std::nullopt;
    const std::string target = replace_all(step.target, "sm_", "compute_");
    const auto found = learned.find(step_key({"cicc", step.source, target}));
    return found != learned.end() ? std::optional(found->second.duration) : std::nullopt;
  }

  // How many times as long as a typical machine this one takes to parse. Preprocessing counts as
  // one short step. Its times differ more between machines than a parser's do, hence the exponent.
  double pace() const {
    constexpr Seconds kShortStep = 5;
    const double first_guess = std::pow(preprocessing_time / typical_preprocessing_time, 0.75);
    return (parsing_time + kShortStep * first_guess) / (typical_parsing_time + kShortStep);
  }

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
  if (const auto same = state_->find(step_key(step))) return with_margin(*same, 0.1);
  const auto other_target = state_->find(file_key(step));
  const double pace = state_->pace();
  Estimate unseen = other_target ? with_margin(*other_target, 0.2)
                                 : state_->averages[average_key(step)].expected(step, pace);
  if (const auto cicc = state_->time_of_cicc_before(step);
      cicc && !other_target && (step.input == 0 || unseen.is_guess)) {
    if (step.input == 0) unseen.duration = *cicc * state_->ptxas_per_cicc();
    unseen.doubt = kDoubtOfRatio;
  }
  if (!other_target || step.tool != "cicc") unseen.lead = lead_of(step);
  return unseen;
}

double History::ptxas_per_cicc() const {
  const std::lock_guard lock(state_->mutex);
  return state_->ptxas_per_cicc();
}

void History::set_overdue(const std::vector<std::pair<StepName, Seconds>>& steps) {
  const std::lock_guard lock(state_->mutex);
  for (auto& [key, average] : state_->averages) average.forget_overdue();
  for (const auto& [step, duration] : steps)
    state_->averages[average_key(step)].add_overdue(step, duration);
}

void History::learn(const StepName& step, Estimate measured) {
  measured = scheduling::within_reason(measured);
  const std::lock_guard lock(state_->mutex);
  state_->averages[average_key(step)].add(step, measured);
  if (step.has_large_headers && step.header_weight == 1) {
    state_->parsing_time += measured.duration;
    state_->typical_parsing_time += default_estimate(step.tool).duration * weight_of(step);
  }
  if (const auto cicc = state_->time_of_cicc_before(step)) {
    state_->ptxas_time += measured.duration;
    state_->cicc_time += *cicc;
  }
  if (step.input > 0) {
    StepName without_input = step;
    without_input.input = 0;
    without_input.has_large_headers = false;
    state_->averages[step.tool].add(without_input, measured);
  }
  // One source may be built twice, for two extensions. The larger run is the one to be ready for.
  Estimate& known = state_->learned[step_key(step)];
  known = {std::max(known.duration, measured.duration), std::max(known.memory, measured.memory)};
}

void History::learn_preprocessing(Bytes output, Seconds duration) {
  constexpr Seconds kTypicalTime = 1.9;
  const std::lock_guard lock(state_->mutex);
  state_->preprocessing_time += duration;
  state_->typical_preprocessing_time += kTypicalTime * static_cast<double>(output) / kTypicalInput;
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
