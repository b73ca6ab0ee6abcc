#include "report/progress_text.h"

#include <fmt/format.h>

#include "report/tally.h"
#include "support/terminal.h"

namespace cubake {
namespace {

// Tenths of a second would only flicker.
std::string whole_duration(Seconds duration) {
  return duration < 10 ? fmt::format("{:.0f}s", std::max(duration, 0.0))
                       : format_duration(duration);
}

// With its comma. Nothing while it would be a guess, and a range until it is fairly sure.
std::string time_left_text(const Progress& progress, std::string_view about) {
  constexpr double kSure = 0.3;
  constexpr double kGuess = 1.2;
  const Seconds left = std::max(progress.time_left, 1.0);
  if (progress.doubt > kGuess) return "";
  if (progress.doubt <= kSure || left < 5)
    return fmt::format(", {}{} left", about, whole_duration(left));
  const Seconds least = left / (1 + progress.doubt);
  const Seconds most = left * (1 + progress.doubt);
  return least >= 90 ? fmt::format(", {:.0f}m to {:.0f}m left", least / 60, most / 60)
                     : fmt::format(", {} to {} left", whole_duration(least), whole_duration(most));
}

std::string full_status(const Progress& progress) {
  return fmt::format("{}/{} steps, {} running, memory {} of {}{}", progress.steps_done,
                     progress.steps_total, progress.running.size(), format_size(progress.memory),
                     format_size(progress.budget), time_left_text(progress, "about "));
}

std::string progress_bar(const Progress& progress, size_t cells, bool colour) {
  const size_t total = std::max<size_t>({progress.steps_total, progress.steps_done, 1});
  const size_t full = cells * progress.steps_done / total;
  const std::string done(full, '#');
  return "[" + (colour ? "\x1b[32m" + done + "\x1b[39m" : done) + std::string(cells - full, '.') +
         "]";
}

}  // namespace

std::string status_line(const Progress& progress, size_t width, bool colour) {
  const std::string name = colour ? "\x1b[1mcubake\x1b[22m " : "cubake ";
  constexpr size_t kName = 7;
  // The bar's size goes by the terminal alone, so that it stays still while the figures change.
  constexpr size_t kLongestStatus = 76;
  const std::string full = full_status(progress);
  if (const size_t others = kName + 3 + kLongestStatus;
      width >= others + 10 && full.size() <= kLongestStatus) {
    return name + progress_bar(progress, std::min<size_t>(width - others, 30), colour) + " " + full;
  }
  if (kName + full.size() <= width) return name + full;
  const std::string brief = fmt::format("{}/{}, {} of {}{}", progress.steps_done,
                                        progress.steps_total, format_size(progress.memory),
                                        format_size(progress.budget), time_left_text(progress, ""));
  return kName + brief.size() <= width ? name + brief : cut_to_width(brief, width);
}

std::string running_line(const BuildRecord& record, const Progress& progress, size_t width) {
  std::vector<std::uint32_t> running = progress.running;
  std::stable_sort(running.begin(), running.end(), [&](std::uint32_t a, std::uint32_t b) {
    return record.steps.at(a).started < record.steps.at(b).started;
  });
  const auto more = [](size_t count) { return count > 0 ? fmt::format(", +{}", count) : ""; };
  std::string line;
  if (progress.idle_slots > 0 && !running.empty())
    line = fmt::format("{} idle, {}; ", counted(progress.idle_slots, "core"), progress.why_idle);
  for (size_t shown = 0; shown < running.size(); ++shown) {
    const StepRecord& step = record.steps.at(running[shown]);
    const std::string longer =
        fmt::format("{}{}{} ({})", line, shown > 0 ? ", " : "", printable(label_of(record, step)),
                    whole_duration(progress.now - step.started));
    if (shown > 0 && width_of(longer + more(running.size() - shown - 1)) > width) {
      line += more(running.size() - shown);
      break;
    }
    line = longer;
  }
  return cut_to_width(line, width);
}

std::string log_line(const BuildRecord& record, const Progress& progress) {
  return fmt::format("[{}] {}: {}", whole_duration(progress.now), full_status(progress),
                     running_line(record, progress, 120));
}

}  // namespace cubake
