#include "stall/process_tree.h"

#include <fmt/format.h>

#include <set>

#include "stall/force_build.h"
#include "stall/lock_files.h"
#include "stall/proc_files.h"
#include "support/files.h"

namespace cubake::stall {
namespace {

using Descriptors = std::map<int, std::string>;

std::set<std::uint64_t> socket_inodes(const Descriptors& descriptors) {
  std::set<std::uint64_t> inodes;
  for (const auto& [fd, target] : descriptors) {
    const auto parts = split_fields(target, "[]");
    if (parts.size() == 2 && parts[0] == "socket:") {
      inodes.insert(parse_number<std::uint64_t>(parts[1]).value_or(0));
    }
  }
  return inodes;
}

void read_connections(Process& process, const std::set<std::uint64_t>& own,
                      const StallDetector& detector) {
  if (own.empty()) return;
  const auto table = [&](const std::string& name) {
    return parse_sockets(proc_text(process.pid, name) + proc_text(process.pid, name + "6"));
  };
  std::vector<SocketRow> rows = table("net/tcp");
  std::set<unsigned> served_ports;
  for (const SocketRow& row : rows) {
    if (row.state != SocketState::kListening) continue;
    served_ports.insert(row.local_port);
    process.listens |= own.contains(row.inode);
  }
  constexpr unsigned kNameServerPort = 53;
  for (const SocketRow& row : table("net/udp")) {
    if (row.peer_port == kNameServerPort) rows.push_back(row);
  }
  for (const SocketRow& row : rows) {
    const bool is_open = row.state == SocketState::kOpen;
    if (!is_open && row.state != SocketState::kConnecting) continue;
    if (!own.contains(row.inode) || served_ports.contains(row.local_port)) continue;
    const bool is_loopback = row.peer_host.starts_with("127.") || row.peer_host == "[::1]";
    const bool is_fed =
        detector.receives(row.inode).value_or(detector.is_fed(process.pid, is_loopback));
    process.connections.push_back({fmt::format("{}:{}", row.peer_host, row.peer_port), is_open,
                                   row.peer_port == kNameServerPort, is_open && is_fed});
  }
}

bool is_terminal(std::string_view path) {
  return starts_with_any(path, {"/dev/tty", "/dev/pts/", "/dev/console"});
}

// Where the system hides which descriptor it is, the kind of wait usually leaves only one.
std::string target_read_by(const Process& process, const Blocked& blocked,
                           const Descriptors& open) {
  const auto target_of = [&](int fd) { return open.contains(fd) ? open.at(fd) : ""; };
  if (blocked.descriptor) return target_of(*blocked.descriptor);
  const auto count = [&](std::string_view prefix) {
    return std::ranges::count_if(open, [&](const auto& entry) {
      return entry.first > STDERR_FILENO && entry.second.starts_with(prefix);
    });
  };
  if (blocked.wait == Wait::kPipeRead && count("pipe:") == 0) return target_of(STDIN_FILENO);
  if (blocked.wait != Wait::kRead) return "";
  if (count("/dev/tty") > 0) return "/dev/tty";
  return process.connections.empty() && is_terminal(target_of(STDIN_FILENO))
             ? target_of(STDIN_FILENO)
             : "";
}

}  // namespace

ProcessTree read_process_tree(const std::vector<pid_t>& pids, pid_t launcher,
                              const StallDetector& detector) {
  const std::set<std::uint64_t> inherited = socket_inodes(descriptors_of(launcher));
  const std::string standard_input = proc_link(launcher, "fd/0");
  ProcessTree tree;
  for (const pid_t pid : pids) {
    const auto status = status_of(pid);
    if (!status) continue;
    const Blocked blocked = parse_blocked(proc_text(pid, "syscall"), proc_text(pid, "wchan"));
    Process process{.pid = pid,
                    .parent = status->parent,
                    .argv = argv_of(pid),
                    .cwd = proc_link(pid, "cwd"),
                    .state = status->state,
                    .wait = blocked.wait,
                    .polls = detector.polls(pid),
                    .is_client = proc_link(pid, "exe").ends_with("/cubake-client")};
    if (process.argv.empty()) process.argv = {status->name};

    const Descriptors open = descriptors_of(pid);
    std::set<std::uint64_t> sockets = socket_inodes(open);
    std::erase_if(sockets, [&](std::uint64_t inode) { return inherited.contains(inode); });
    read_connections(process, sockets, detector);

    const std::string target = target_read_by(process, blocked, open);
    if (is_terminal(target)) {
      process.input = "the terminal";
    } else if (!target.empty() && target == standard_input) {
      process.input = "standard input";
    } else if (target.starts_with('/')) {
      process.input = target;
    } else if (target.starts_with("pipe:")) {
      process.wait = Wait::kPipeRead;
    }
    process.lock = lock_awaited_by(process, open);
    tree.push_back(std::move(process));
  }

  for (Process& process : tree) {
    if (!runs_a_packages_setup(process.argv)) continue;
    const std::string setup = try_read_file(join_path(process.cwd, "setup.py"), kMiB).value_or("");
    process.force_build = force_build_switch(setup, process.cwd, environment_of(process.pid));
  }
  return tree;
}

}  // namespace cubake::stall
