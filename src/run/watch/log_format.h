#pragma once
// The shared memory in which watched processes say what they look at. It starts with a count of
// the bytes used, which writers advance atomically, so an event costs no system call.
//
//   log   = used:u64 event*
//   event = WatchEvent:u8 [FileIdentity, for kRead and kFolderFound] path NUL

#include <cstddef>
#include <cstdint>

namespace cubake {

/// Holds the path of the log.
constexpr const char* kWatchLogVariable = "CUBAKE_WATCH_LOG_1";
/// Holds lines in pairs: the start of a name in line markers, and what it stands for.
constexpr const char* kQuotingVariable = "CUBAKE_QUOTING_1";
constexpr std::size_t kWatchLogSize = std::size_t{64} << 20;
constexpr std::size_t kWatchLogHeader = sizeof(std::uint64_t);

enum class WatchEvent : char {
  kRead = 'r',
  kWritten = 'w',
  kAbsent = 'a',
  kProgram = 'p',
  kFolder = 'd',  ///< The folder in which a program started.
  kFolderFound = 'f',
  kEmbedded = 'e',  ///< The assembler has read it, as for `.incbin`.
  kResolved = 'l',
  kVariable = 'v',
  kStarted = 'x',  ///< A program that is about to run, perhaps unwatched, by its path or name.
  kClock = 'c',
  kLost = '?',  ///< An access that has no path, so the log is incomplete.
};

}  // namespace cubake
