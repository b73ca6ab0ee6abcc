#pragma once
// What a captured command and the engine say to each other. One connection carries one Request and
// one Reply; after Verdict::kRunIt the client also sends an Outcome. Closing it cancels the
// request.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "support/command.h"

namespace cubake {

enum class RequestKind : std::uint8_t {
  kCompile,  ///< A compiler was called, to compile or to link.
  /// Look-ahead expects this compile. From early look-ahead, `text` is the package's folder. There
  /// is no reply.
  kAnnounce,
  kSlot,  ///< Another kind of ninja edge wants to run.
  kNote,  ///< `text` is for the closing lines. There is no reply.
  kSay,   ///< `text` is to be shown at once. There is no reply.
  /// Cancels the compiles that only early look-ahead has announced for the folder `text`. There is
  /// no reply.
  kWithdraw,
};

struct Request {
  RequestKind kind = RequestKind::kCompile;
  /// As it would run without cubake: no ccache in front, and none of capture's variables.
  Command command;
  std::uint32_t umask = 022;
  bool terminal = false;  ///< Its stderr is a terminal.
  /// Identifies the run of ninja that started it; 0 for none.
  std::uint64_t group = 0;
  bool keep_going = false;      ///< That ninja goes on after a failure.
  bool is_ninjas_edge = false;  ///< It is the whole of one command of that ninja.
  /// The Reply::slot of the nearest ancestor that was told kRunIt; 0 for none.
  std::uint64_t parent_slot = 0;
  std::string text;
  std::uint32_t plain_jobs = 0;  ///< The -j that `group`'s ninja had before cubake raised it.
};

enum class Verdict : std::uint8_t {
  kDone,   ///< Print `outcome`'s output and end with its status.
  kRunIt,  ///< Run the command as a child, with the connection open, and send its Outcome.
};

struct Reply {
  Verdict verdict = Verdict::kDone;
  Outcome outcome;
  std::uint64_t slot = 0;
};

/// A whole frame, ready to be written.
std::string encode(const Request& request);
std::string encode(const Reply& reply);
std::string encode(const Outcome& outcome);

/// Removes the first frame from `buffer` and returns its body, or nothing if it is not all there.
/// This and the decoders throw Error on bytes that are malformed or past the size limit.
std::optional<std::string> take_frame(std::string& buffer);
Request decode_request(std::string_view body);
Reply decode_reply(std::string_view body);
Outcome decode_outcome(std::string_view body);

}  // namespace cubake
