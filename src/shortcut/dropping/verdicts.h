#pragma once
// Which combinations of toolkit, host compiler and torch are known to give the same code
// with and without dropping.

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "config/settings.h"
#include "support/command.h"

namespace cubake::dropping {

/// As in "nvcc-13.0.88-torch-2.13.0", from the command that preprocesses a CUDA file. Nothing if
/// none of its include folders is torch's.
std::optional<std::string> versions_in(const Command& preprocessor);

/// As in "gcc-12" or "clang-14": the host compiler that cicc or cudafe++ imitates.
std::string host_compiler_in(const Command& tool);

enum class Verdict : std::uint8_t {
  kUntested,
  kSame,
  kSameFromNextBuild,  ///< Passed, but this build already shares parses of the full texts.
  kDifferent,
};

/// Verdicts last from build to build, as one small file each. Thread-safe.
class Verdicts {
 public:
  /// Without a cache folder, they last for this build only.
  explicit Verdicts(const Settings& settings);

  /// `versions` ends in the host compiler and the tool, as in "-gcc-12-cicc". What another build
  /// finds meanwhile does not count, since steps share work only if they are treated alike.
  Verdict verdict_on(const std::string& versions);
  /// True only once until `end_test`, so that a test is not repeated for every file.
  bool begin_test(const std::string& versions);
  bool has_begun_test(const std::string& versions);
  /// If there is still no verdict, another step may try.
  void end_test(const std::string& versions);
  void record(const std::string& versions, Verdict verdict);

 private:
  const std::string folder_;
  std::mutex mutex_;
  std::map<std::string, Verdict> verdicts_;
  std::set<std::string> tested_;
};

}  // namespace cubake::dropping
