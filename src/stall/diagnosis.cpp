#include "stall/diagnosis.h"

#include <fmt/format.h>

#include <set>

#include "stall/force_build.h"
#include "support/files.h"
#include "support/terminal.h"

namespace cubake::stall {
namespace {

constexpr size_t kMostFindings = 3;
constexpr size_t kLongestCommand = 60;

std::string_view program_of(const Process& process) { return base_name(process.argv.at(0)); }

bool is_python(const Process& process) { return program_of(process).starts_with("python"); }

bool is_build_tool(const Process& process) {
  const Words& argv = process.argv;
  if (is_one_of(program_of(process), {"cmake", "ninja", "meson"})) return true;
  // `uv run` and `make` may as well be running a training program.
  if (program_of(process) == "uv") return std::ranges::count(argv, "run") == 0;
  const size_t script = argv.size() > 2 && argv[1] == "-m" ? 2 : 1;
  return runs_a_packages_setup(argv) ||
         (is_python(process) && argv.size() > script &&
          is_one_of(base_name(argv[script]),
                    {"pip", "pip3", "build", "conda", "__pip-runner__.py"}));
}

// A shell or interpreter with nothing to run. Whoever sits at it knows that it waits.
bool is_interactive(const Process& process) {
  const bool interprets =
      is_python(process) || is_one_of(program_of(process), {"sh", "bash", "dash", "zsh", "fish"});
  return interprets && std::all_of(process.argv.begin() + 1, process.argv.end(),
                                   [](const std::string& word) { return word.starts_with('-'); });
}

class Diagnosis {
 public:
  Diagnosis(const ProcessTree& tree, const Redactor& redactor)
      : tree_(tree), redactor_(redactor), is_build_(std::ranges::any_of(tree, is_build_tool)) {}

  std::vector<Finding> findings(bool compiling) const {
    std::vector<Finding> found;
    const bool at_prompt = !tree_.empty() && is_interactive(tree_.front());
    if (at_prompt && (tree_.front().wait != Wait::kChild || !is_build_)) return found;
    for (const Process& process : tree_) {
      if (process.state == 'T') found.push_back(stopped(process));
    }
    if (compiling || !found.empty()) return found;

    for (const Process& process : tree_) {
      if (waits_for_network(process) && is_downloading(process)) return {};
      if (auto finding = named_wait(process)) found.push_back(std::move(*finding));
    }
    if (!found.empty() || !is_build_) return found;
    for (const Process& process : tree_) {
      // cubake's own clients only wait their turn behind the process that is stuck.
      if (is_leaf(process) && !process.is_client) found.push_back(unexplained(process));
    }
    return found;
  }

 private:
  std::string name_of(const Words& argv, pid_t pid) const {
    Words words = redactor_.words(argv);
    for (size_t i = 0; i < words.size() && i < 2; ++i) {
      if (words[i].starts_with('/')) words[i] = std::string(base_name(words[i]));
    }
    const std::string line = join(words, " ");
    const auto parts = split_fields(line);
    const std::string brief = printable(join(Words(parts.begin(), parts.end()), " "));
    if (brief.empty()) return fmt::format("pid {}", pid);
    return fmt::format("`{}` (pid {})", cut_to_width(brief, kLongestCommand), pid);
  }

  // pip's and uv's command lines for a package's build say nothing of the package.
  std::string name_of(const Process& process) const {
    const bool is_opaque = runs_a_packages_setup(process.argv) && is_python(process) &&
                           (process.argv.size() < 2 || base_name(process.argv[1]) != "setup.py");
    if (!is_opaque) return name_of(process.argv, process.pid);
    return fmt::format("python (pid {}), running the setup.py in {},", process.pid, process.cwd);
  }

  // Children that serve it do not count.
  bool is_leaf(const Process& process) const {
    return std::ranges::none_of(tree_, [&](const Process& child) {
      return child.parent == process.pid && !child.listens &&
             !contains(child.argv.back(), "resource_tracker");
    });
  }

  // An installer keeps idle connections while its child builds, and a training program keeps them
  // to its peers and its logger.
  bool waits_for_network(const Process& process) const {
    if (process.connections.empty() || !process.input.empty()) return false;
    if (process.wait == Wait::kRead) return true;
    if (!is_leaf(process)) return false;
    return is_build_ ||
           (!process.listens && (process.wait == Wait::kPoll || process.wait == Wait::kUnknown));
  }

  // Other downloaders write as they receive, and wake on timers, which would fool `is_fed`.
  static bool is_downloading(const Process& process) {
    return is_python(process) && std::ranges::any_of(process.connections, &Connection::is_fed);
  }

  // One that has a child polls for the child's end, unless that is a shell's `sleep`.
  bool polls_for_lock(const Process& process) const {
    return std::ranges::all_of(tree_, [&](const Process& child) {
      return child.parent != process.pid || program_of(child) == "sleep";
    });
  }

  std::optional<Finding> named_wait(const Process& process) const {
    if (process.lock && process.lock->is_certain) return on_lock(process, *process.lock);
    if (!process.input.empty()) {
      return Finding{fmt::format("{} waits for input from {}", name_of(process), process.input),
                     "answer it (its question may be hidden), or add `</dev/null` to the command"};
    }
    if (waits_for_network(process)) return on_network(process);
    if (process.lock && polls_for_lock(process)) return on_lock(process, *process.lock);
    if (process.state == 'D') {
      return Finding{name_of(process) + " waits for a disk or a driver that does not answer",
                     "check network filesystems first; `dmesg` may name the device"};
    }
    return std::nullopt;
  }

  Finding stopped(const Process& process) const {
    return {name_of(process) + " is stopped",
            fmt::format("let it go on with: kill -CONT {}", process.pid)};
  }

  std::string force_build_over(const Process& process) const {
    for (const Process* at = &process; at != nullptr;) {
      if (!at->force_build.empty()) return at->force_build;
      const Process* first = tree_.data();
      const Process* parent =
          std::find_if(first, at, [&](const Process& other) { return other.pid == at->parent; });
      at = parent == at ? nullptr : parent;
    }
    return "";
  }

  Finding on_network(const Process& process) const {
    std::set<std::string> waits;
    for (const Connection& connection : process.connections) {
      if (waits.size() == kMostFindings) break;
      waits.insert((connection.is_name_lookup ? "the name server "
                    : connection.is_open      ? "its connection to "
                                              : "an attempt to connect to ") +
                   connection.address);
    }
    Finding finding{fmt::format("{} waits on {}", name_of(process),
                                join(Words(waits.begin(), waits.end()), " and ")),
                    "next to nothing arrives; check the network, the firewall and https_proxy"};
    // git fetches submodules whatever the switch says.
    const std::string force =
        program_of(process).starts_with("git") ? "" : force_build_over(process);
    if (!force.empty()) {
      finding.advice =
          "this package tries to download a prebuilt wheel; to compile it instead, set " + force +
          " and start again";
    }
    return finding;
  }

  Finding on_lock(const Process& process, const LockFile& lock) const {
    const std::string waits = fmt::format("{} {} for the lock file {}", name_of(process),
                                          lock.is_certain ? "waits" : "seems to wait", lock.path);
    const std::string remove = shell_join({"rm", lock.path});
    if (lock.owner && lock.owner->is_alive) {
      const pid_t pid = lock.owner->pid;
      const std::string owner = name_of(lock.owner->argv, pid);
      if (lock.owner->is_stopped) {
        return {fmt::format("{}, whose owner {} is alive but stopped", waits, owner),
                fmt::format("let the owner go on with `kill -CONT {0}`, or end it", pid)};
      }
      return {fmt::format("{}, whose owner {} is alive", waits, owner),
              fmt::format("wait for the owner to finish, or end it with: kill {}", pid)};
    }
    if (lock.is_held) {
      return {waits + ", whose owner is alive, in another container or on another machine",
              "wait for the owner to finish, or end it there"};
    }
    if (lock.is_shared_with_other_machines) {
      return {waits + ", which has no owner on this machine",
              "unless another machine is building there, remove it: " + remove};
    }
    return {lock.owner ? fmt::format("{}, whose owner (pid {}) is dead", waits, lock.owner->pid)
                       : waits + ", whose owner is dead: no process has it open",
            "remove it: " + remove};
  }

  Finding unexplained(const Process& process) const {
    const std::string name = name_of(process);
    const std::string where =
        is_python(process) ? fmt::format("`py-spy dump --pid {}` shows where", process.pid) : "";
    switch (process.wait) {
      case Wait::kSleep:
        return {name + (process.polls ? " keeps polling for something" : " sleeps"), where};
      case Wait::kPipeRead:
        return {name + " waits for output that another process neither writes nor closes", where};
      case Wait::kPipeWrite:
        return {name + " waits for its output to be read", "is a pager or Ctrl-S holding it up?"};
      default:
        return {name + " is idle, and has no connection, lock or input to wait on", where};
    }
  }

  const ProcessTree& tree_;
  const Redactor& redactor_;
  const bool is_build_;
};

}  // namespace

std::vector<Finding> diagnose(const ProcessTree& tree, bool compiling, const Redactor& redactor) {
  std::vector<Finding> findings = Diagnosis(tree, redactor).findings(compiling);
  findings.resize(std::min(findings.size(), kMostFindings));
  return findings;
}

}  // namespace cubake::stall
