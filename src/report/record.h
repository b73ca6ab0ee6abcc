#pragma once
// All that is known of one build. The engine writes it; progress, the summary and reports read it.
// Times count from the launch.

#include <cstdint>
#include <string>
#include <vector>

#include "cache/usage.h"
#include "gpu/kernel_resources.h"
#include "support/command.h"

namespace cubake {

enum class CommandEnd : std::uint8_t {
  kRunning,
  kBuilt,
  kCached,
  kPassedThrough,
  kFailed,
  kCancelled,
};

struct CommandRecord {
  std::string source;  ///< Absolute; for a link or another edge, what best names it.
  bool is_compile = true;
  bool is_cuda = false;
  Seconds arrived = 0;     ///< When it was announced or requested, whichever came first.
  Seconds requested = -1;  ///< When the build itself asked for it; negative if it never did.
  Seconds ended = 0;
  std::uint64_t group = 0;  ///< The run of ninja that asked for it; 0 for none.
  CommandEnd end = CommandEnd::kRunning;
  std::string reason;     ///< Why it missed the cache or was passed through.
  Seconds restarted = 0;  ///< When look-ahead's result was found stale; 0 if it never was.
  // Kept for failed commands only.
  Words argv;
  std::string cwd;
  ExitStatus status;
  std::string output;
  // For hits only, and not kept with the last build.
  Seconds saved = 0;
  bool was_fetched = false;
  // For `--lazy` only, and not kept with the last build.
  bool is_deferred = false;
  std::string why_not_deferred;
};

enum class StepEnd : std::uint8_t { kRunning, kRan, kCached, kRetried, kFailed, kCancelled };

/// One attempt at a step.
struct StepRecord {
  std::uint32_t command = 0;         ///< Index into BuildRecord::commands.
  std::vector<std::uint32_t> after;  ///< Indices into BuildRecord::steps.
  std::string tool;                  ///< As StepName::tool.
  std::string target;
  Seconds started = 0;
  Seconds ended = 0;
  Seconds waited = 0;  ///< The part of that time for which it held no slot.
  // Its longest turn in a slot. Zero stands for the step's own start or end.
  Seconds resumed = 0;
  Seconds paused = 0;
  Usage usage;
  StepEnd end = StepEnd::kRunning;
  std::string node;    ///< The machine that ran it, if not this one.
  Seconds travel = 0;  ///< The part of its time that was dispatch and transfer.
  Words shortcuts;
  std::string note;  ///< Why it missed the cache, was retried or had a shortcut undone.
};

struct MemorySample {
  Seconds time = 0;
  Bytes used = 0;
  Bytes budget = 0;
};

/// What preprocessing made of one header, over the whole build.
struct HeaderCost {
  std::string path;
  Bytes bytes = 0;          ///< Of preprocessed text, with all that it includes, in every file.
  std::uint32_t files = 0;  ///< How many sources include it directly.
};

/// A record holds at most this many kernels of its own build, and as many of earlier ones.
constexpr size_t kMostKernels = 2000;

struct KernelRecord {
  std::string source;
  KernelResources now;
  std::vector<KernelResources> before;  ///< From the last build that had it, if there was one.
};

struct BuildRecord {
  Words argv;
  std::string cwd;
  std::int64_t unix_time = 0;
  unsigned jobs = 0;
  unsigned cpus = 0;
  Seconds wall = 0;
  Seconds cpu = 0;        ///< Of the command, the steps and the engine together.
  Bytes peak_memory = 0;  ///< Of all steps together.
  ExitStatus status;
  std::vector<CommandRecord> commands;
  std::vector<StepRecord> steps;
  std::vector<MemorySample> memory;
  std::vector<HeaderCost> headers;
  std::vector<KernelRecord> kernels;
  /// Those of earlier builds that this one lacks, for the next one to be compared with.
  std::vector<KernelRecord> earlier_kernels;
  Words notes;      ///< One line each, for the closing lines.
  Traffic traffic;  ///< With the remote cache. It is not kept with the last build.
};

}  // namespace cubake
