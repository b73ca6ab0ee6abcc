#pragma once
// An input record tells whoever asked for a command what its result depends on, by the same record
// as the cache keeps. It lies beside the command's output. `cubake.load` joins those of a library's
// commands.

#include <string>
#include <string_view>

#include "cache/file_digests.h"
#include "config/settings.h"
#include "plan/compile.h"
#include "run/accesses.h"

namespace cubake {

/// Names a folder. Commands whose output lies in it get an input record.
constexpr std::string_view kInputRecordsVariable = "CUBAKE_RECEIPTS";

struct InputRecord {
  Accesses accesses;
  bool failed = false;
};

/// Writes and reads the input record of one command.
struct InputRecordFile {
  const Compile& compile;
  const Settings& settings;
  const FileDigests& digests;

  /// Writes one if it is wanted, and never throws. `accesses` began no earlier than `started_ns`,
  /// or are those of a hit if there is no such time.
  void write(const Accesses& accesses, std::optional<std::int64_t> started_ns = {},
             bool failed = false) const;
  /// Throws Error, with the reason, unless the engine ran this very program under these settings,
  /// saw all that it depends on, and none of that has changed since.
  InputRecord read() const;
};

/// The settings that change what a command makes.
std::string settings_behind_result(const Settings& settings, bool is_cuda);

}  // namespace cubake
