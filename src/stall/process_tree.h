#pragma once
// What each process of a stalled command is doing, as plain values.

#include "stall/proc_text.h"
#include "support/text.h"

namespace cubake::stall {

struct Connection {
  std::string address;  ///< HOST:PORT, in figures.
  bool is_open = true;  ///< Else the other side has not answered yet.
  bool is_name_lookup = false;
  bool is_fed = false;  ///< A download makes progress on it.
};

struct LockOwner {
  pid_t pid = 0;
  Words argv;
  bool is_alive = true;
  bool is_stopped = false;
};

struct LockFile {
  std::string path;
  /// The process has it open. Else it only polls, and this file lies where it would look.
  bool is_certain = true;
  bool is_held = false;  ///< By a lock of the kernel's, which deleting the file does not lift.
  bool is_shared_with_other_machines = false;
  std::optional<LockOwner> owner;
};

struct Process {
  pid_t pid = 0;
  pid_t parent = 0;
  Words argv;
  std::string cwd;
  char state = 'S';  ///< As in proc(5).
  Wait wait = Wait::kUnknown;
  bool polls = false;
  bool listens = false;
  bool is_client = false;               ///< It is cubake-client, standing in for a command.
  std::vector<Connection> connections;  ///< Those that it made itself.
  std::string input;                    ///< What it is blocked on, if that is a user's to write to.
  std::optional<LockFile> lock;
  std::string force_build;  ///< NAME=VALUE that keeps its package from downloading a wheel.
};

/// Parents come before their children.
using ProcessTree = std::vector<Process>;

/// Descriptors that `launcher` has too were inherited, and are none of the build's doing.
ProcessTree read_process_tree(const std::vector<pid_t>& pids, pid_t launcher,
                              const StallDetector& detector);

}  // namespace cubake::stall
