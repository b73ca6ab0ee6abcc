#pragma once
// What the engine sees of reporting. All of it goes to stderr.

#include <memory>
#include <string>
#include <vector>

#include "config/settings.h"
#include "report/record.h"

namespace cubake {

struct Progress {
  Seconds now = 0;
  size_t steps_done = 0;
  size_t steps_total = 0;
  std::vector<std::uint32_t> running;  ///< Indices into BuildRecord::steps.
  Bytes memory = 0;
  Bytes budget = 0;
  Seconds time_left = 0;
  double doubt = 0;  ///< By what share of itself that may well be wrong.
  size_t idle_slots = 0;
  std::string_view why_idle;  ///< As in "short of memory".
};

class Display {
 public:
  /// Leaves the terminal as it found it.
  virtual ~Display() = default;
  /// Called a few times a second, from launch to end; it draws when it sees fit.
  virtual void update(const BuildRecord& record, const Progress& progress) = 0;
  /// Says something at once.
  virtual void say(const std::string& line) = 0;
};

std::unique_ptr<Display> make_display(const Settings& settings, const Environment& env);
/// Undoes what a Display did to the terminal, when the engine was killed before it could.
void restore_terminal(const Environment& env);

/// Prints the closing lines, writes `--summary`, and keeps the record for `cubake report`.
void close_build(const BuildRecord& record, const Settings& settings, const Environment& env);

}  // namespace cubake
