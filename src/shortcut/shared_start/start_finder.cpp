#include "shortcut/shared_start/start_finder.h"

#include "shortcut/edited_source.h"
#include "shortcut/preamble/cuts.h"
#include "shortcut/shared_start/opening.h"
#include "support/assert.h"

namespace cubake {
namespace {

// gcc's speed on templates, to within a factor of two on today's processors.
constexpr double kBytesParsedInASecond = 1.5 * kMiB;
// A core that is idle for less than this share of a parse is only between two steps.
constexpr double kPatience = 0.15;

}  // namespace

std::optional<StepResult> StartFinder::run() {
  std::optional<StepResult> result;
  if (may_keep() && edits_of(current_.step) == Edits::kPossible)
    result = run_with_header_for_edits();
  if (!result && may_keep() && !current_.member.is_kept && leaves_headers(current_.step))
    result = run_with_header_of_any_package();
  return result || current_.context.stopped() ? result : run_shared();
}

bool StartFinder::may_keep() const {
  return current_.setup.kept.is_on() && method_.can_keep(current_.step);
}

bool StartFinder::open() {
  if (file_) return true;
  file_ = method_.open(current_);
  if (file_) sizes_ = sizes_of_starts(current_.member.preamble, file_->text());
  return file_ != nullptr;
}

// The start goes without the package's own headers if they are only a small part of it. Zero if
// the header is not to serve other packages.
size_t StartFinder::length_for_other_packages(size_t count) const {
  const Step& step = current_.step;
  if (!may_keep() || !leaves_headers(step) || edits_of(step) == Edits::kExpected) return 0;
  const size_t length = library_length(current_.member.preamble, count);
  return sizes_[length] >= sizes_[count] - sizes_[count] / 32 ? length : 0;
}

std::optional<StepResult> StartFinder::run_with_kept(size_t count, const std::string& opening) {
  const TemporaryFolder folder(current_.setup.scratch, "kept-");
  current_.wants_only_kept = true;
  current_.opening = opening;
  const std::unique_ptr<ParsedStart> start = file_->parse_start(count, {}, folder);
  current_.wants_only_kept = false;
  current_.opening.clear();
  if (!start) return std::nullopt;
  groups_.set_role(current_.step, Role::kUser);
  std::optional<StepResult> result = file_->finish(*start);
  if (!result) return std::nullopt;
  result->shortcuts.push_back(method_.name());
  result->note = kKeptHeaderNote;
  current_.context.explain(method_.name(), "taken");
  return result;
}

// If no earlier build has left the start, it is asked for, and this build goes on without it.
std::optional<StepResult> StartFinder::run_with_header_for_edits() {
  if (!method_.is_large(current_, current_.member.preamble.size())) return std::nullopt;
  if (current_.setup.kept.has_precompiled_headers()) {
    if (!open()) return std::nullopt;
    const size_t count = length_to_keep(sizes_);
    if (sizes_[count] < kSmallestStart) return std::nullopt;
    if (auto result = run_with_kept(count, "")) return result;
  }
  current_.context.explain(method_.name(), "no earlier build has left a header for it");
  current_.setup.ask_for_header(current_.step);
  return std::nullopt;
}

std::optional<StepResult> StartFinder::run_with_header_of_any_package() {
  const Preamble& preamble = current_.member.preamble;
  for (const size_t count : kept_openings(current_.step, preamble, current_.setup.kept)) {
    // With a much shorter start than its own, it would gain more by sharing within this build.
    if (!open() || 2 * sizes_[count] < sizes_.back()) break;
    if (auto result = run_with_kept(count, name_of_opening(current_.step, preamble, count)))
      return result;
  }
  return std::nullopt;
}

// Waits while the cores have other work. If one is idle, and the start will take longer to make
// than it would save, the step runs plainly on that core.
bool StartFinder::is_sooner_without(const SharedStart& start) {
  const Seconds parse = static_cast<double>(start.size) / kBytesParsedInASecond;
  const Seconds too_late = start.begun + (method_.making_cost() - 1) * parse;
  const auto is_settled = [&] { return !start.is_being_made() || monotonic_now() >= too_late; };
  current_.context.wait_unless_idle(is_settled, kPatience * parse);
  if (is_settled()) return false;
  current_.decline("a core was idle while the shared start was being made");
  return true;
}

std::optional<StepResult> StartFinder::run_shared() {
  const size_t most = groups_.most_to_share(current_.step);
  if (most == 0) {
    if (current_.context.is_debugging()) current_.decline(groups_.why_alone(current_.step));
    return std::nullopt;
  }
  if (!method_.is_large(current_, most)) {
    current_.decline("the text that it could share is smaller than 3 MiB");
    return std::nullopt;
  }
  // A text takes tens of megabytes, so only as many wait with theirs as could then start at once.
  if (!file_ && waiting_ >= current_.setup.slots) {
    if (const auto start = groups_.longest_start_for(current_.step)) {
      groups_.set_role(current_.step, Role::kUser);
      if (is_sooner_without(*start)) return std::nullopt;
      start->await(current_.context);
    }
  }
  if (current_.context.stopped() || !open()) return std::nullopt;

  while (true) {
    const Groups::Match match = groups_.choose(current_.step, sizes_);
    if (!match.start) {
      current_.decline("too few files share 3 MiB of preprocessed text with it");
      return std::nullopt;
    }
    SharedStart& start = *match.start;
    groups_.set_role(current_.step, match.is_new ? Role::kMaker : Role::kUser);
    if (match.is_new) make(start);
    if (current_.member.is_kept && only_makes_header(current_.step)) return std::nullopt;
    ++waiting_;
    const bool goes_alone = is_sooner_without(start);
    const bool is_usable = !goes_alone && start.await(current_.context);
    --waiting_;
    if (goes_alone || current_.context.stopped()) return std::nullopt;
    if (!is_usable) {
      if (start.is_expired()) continue;
      current_.decline("the shared start failed for another file");
      return std::nullopt;
    }
    if (std::optional<StepResult> result = finish(start)) {
      result->shortcuts.push_back(method_.name());
      current_.context.explain(
          method_.name(), match.is_new ? "taken: this step prepared the shared start" : "taken");
      return result;
    }
    if (start.options == current_.member.options) {
      throw Error("its headers differ from those of files that open alike");
    }
    current_.context.explain(
        method_.name(), "its -D or -I options change the shared text, so it tries another group");
    groups_.raise_strictness(start, &current_.member);
  }
}

void StartFinder::make(SharedStart& start) {
  size_t count = start.preamble.size();
  if (const size_t length = length_for_other_packages(count); length != 0) {
    count = length;
    current_.opening = name_of_opening(current_.step, start.preamble, count);
  }
  const auto parse = [&] {
    start.parsed = file_->parse_start(count, start.late, start.folder());
    if (start.parsed) {
      start.set_resident(start.parsed->resident);
    } else {
      groups_.raise_strictness(start);
      start.expire();
    }
  };
  const std::optional<std::string> failure = start.make(parse, current_.context);
  current_.opening.clear();
  if (failure) throw Error(*failure);
}

// After a failure the file is compiled again plainly. Marking the start as failed keeps other files
// from trying it.
std::optional<StepResult> StartFinder::finish(SharedStart& start) {
  try {
    CUBAKE_ASSERT(start.parsed != nullptr);
    std::optional<StepResult> result = file_->finish(*start.parsed);
    const bool is_suspect =
        result && result->outcome.status.code != 0 && !result->failure_is_certain;
    if (is_suspect && !current_.context.stopped()) start.fail();
    return result;
  } catch (const StartMismatch&) {
    throw;
  } catch (const Error&) {
    if (!current_.context.stopped()) start.fail();
    throw;
  }
}

}  // namespace cubake
