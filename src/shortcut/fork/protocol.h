#pragma once
// Between the engine and the library that it preloads into a tool. They talk over a packet socket,
// which is the tool's standard input. Both are built together, so there is no version.
//
// A message to the tool is a list of strings, each ended by a zero byte. The first is the setup:
// the path of the prefix, then the texts to search the tool's memory for. Each further one asks for
// a fork, with the fields of RequestField.

#include <cstddef>
#include <cstdint>

namespace cubake::forking {

constexpr size_t kLargestMessage = size_t{32} * 1024;
constexpr size_t kMostSearches = 32;

/// Occurs once in each placeholder, and in each of the names below.
constexpr const char* kMark = "cubake0snapshot";
/// The name of a parser's input, which holds the prefix.
constexpr const char* kParserInput = "cubake0snapshot.ii";
/// The preprocessor takes these two for files in the folder of the real source. The first, with the
/// source's extension added, holds the prefix and then includes the second.
constexpr const char* kVirtualSource = "cubake0snapshot-start";
constexpr const char* kVirtualRest = "cubake0snapshot-rest";

enum RequestField : std::uint8_t { kRun, kOutput, kErrors, kInput, kValues };
/// A parser's values are those of its placeholders. The preprocessor's are these.
enum PreprocessorValue : std::uint8_t { kSource, kResult, kWatchLog };

enum class Event : std::uint8_t { kReady, kStarted, kEnded };

/// A message from the tool.
struct Reply {
  Event event;
  std::uint32_t found;  ///< When ready: a bit for each text of the setup that is in its memory.
  std::int32_t run;
  std::int32_t pid;  ///< Also the copy's process group; negative if the fork failed.
  std::int32_t wait_status;
  std::int64_t cpu_microseconds;
  std::int64_t peak_kilobytes;
};

}  // namespace cubake::forking
