#include "schedule/history_file.h"

#include <fmt/format.h>
#include <poll.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <ctime>
#include <vector>

#include "support/error.h"
#include "support/fd.h"
#include "support/files.h"
#include "support/text.h"
#include "system/private_files.h"

namespace cubake::scheduling {
namespace {

constexpr std::string_view kVersionLine = "cubake history 1\n";
constexpr Bytes kLargestHistory = 64 * kMiB;

struct HistoryEntry {
  std::string_view key;
  Estimate estimate;
  std::int64_t saved = 0;
};

std::optional<HistoryEntry> parse_entry(std::string_view line) {
  const std::vector<std::string_view> fields = split(line, '\t');
  if (fields.size() != 6) return std::nullopt;
  const auto milliseconds = parse_number<std::uint32_t>(fields[3]);
  const auto memory = parse_number<Bytes>(fields[4]);
  const auto saved = parse_number<std::int64_t>(trim(fields[5]));
  if (!milliseconds || !memory || !saved) return std::nullopt;
  return HistoryEntry{
      line.substr(0, fields[3].data() - line.data()), {*milliseconds / 1000.0, *memory}, *saved};
}

// Gives up after two seconds: losing one build's measurements is better than waiting for a stopped
// process.
Fd lock_beside(const std::string& path) {
  Fd lock = open_private_file(path + ".lock");
  for (int tries = 0; lock && tries < 400; ++tries) {
    if (::flock(lock.get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) break;
    ::poll(nullptr, 0, 5);
  }
  return lock;
}

// In a sticky team folder only the file's owner may replace it, but each member may write to it. A
// reader may then see a mix of both versions, which at worst spoils some estimates.
void write_history(const std::string& path, std::string_view text) try {
  write_private_file(path, text);
} catch (const Error& error) {
  if (error.code() != EPERM || is_from_stranger(path)) throw;
  const Fd file = open_private_file(path);
  if (!file || !write_all(file.get(), text) ||
      ::ftruncate(file.get(), static_cast<off_t>(text.size())) != 0) {
    throw system_error("cannot write " + path);
  }
}

}  // namespace

HistoryFile::HistoryFile(const std::string& path)
    : lines_(try_read_file(path, kLargestHistory).value_or("")) {
  lines_.erase(0, lines_.starts_with(kVersionLine) ? kVersionLine.size() : lines_.size());
}

std::optional<Estimate> HistoryFile::find(std::string_view prefix) const {
  const std::string_view text = lines_;
  const auto line_at = [&](size_t start) {
    return text.substr(start, text.find('\n', start) - start);
  };
  size_t low = 0;  // Always the start of a line.
  for (size_t high = text.size(); low < high;) {
    const size_t start = text.substr(0, low + (high - low) / 2).rfind('\n') + 1;
    const std::string_view line = line_at(start);
    if (line < prefix) {
      low = start + line.size() + 1;
    } else {
      high = start;
    }
  }
  if (low >= text.size() || !line_at(low).starts_with(prefix)) return std::nullopt;
  const std::optional<HistoryEntry> entry = parse_entry(line_at(low));
  return entry ? std::optional(entry->estimate) : std::nullopt;
}

void HistoryFile::merge(const std::string& path, const Measurements& news) {
  make_private_folders(folder_of(path));
  const Fd lock = lock_beside(path);
  const HistoryFile current(path);

  std::vector<HistoryEntry> entries;
  const std::int64_t now = std::time(nullptr);
  for (const auto& [key, estimate] : news) entries.push_back({key, estimate, now});
  for (const std::string_view line : split(current.lines_, '\n')) {
    const std::optional<HistoryEntry> entry = parse_entry(line);
    if (entry && !news.contains(std::string(entry->key))) entries.push_back(*entry);
  }
  if (entries.size() > kMostEntries) {
    std::stable_sort(
        entries.begin(), entries.end(),
        [](const HistoryEntry& a, const HistoryEntry& b) { return a.saved > b.saved; });
    entries.resize(kMostEntries);
  }
  std::stable_sort(entries.begin(), entries.end(),
                   [](const HistoryEntry& a, const HistoryEntry& b) { return a.key < b.key; });

  std::string text(kVersionLine);
  for (const HistoryEntry& entry : entries) {
    text += fmt::format("{}{}\t{}\t{}\n", entry.key, std::llround(entry.estimate.duration * 1000),
                        entry.estimate.memory, entry.saved);
  }
  write_history(path, text);
}

}  // namespace cubake::scheduling
