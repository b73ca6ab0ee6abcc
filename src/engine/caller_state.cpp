#include "engine/caller_state.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "capture/client/ninja_options.h"
#include "support/file_identity.h"
#include "support/files.h"
#include "system/kernel_files.h"

namespace cubake {
namespace {

struct TightLimit {
  int resource;
  rlim_t below;
  std::string_view name;
};

// Under these limits a plain compile may fail, and a shortcut or a cached result would hide that.
constexpr TightLimit kTightLimits[] = {
    {RLIMIT_AS, 32 * kGiB, "memory"},       {RLIMIT_DATA, 32 * kGiB, "memory"},
    {RLIMIT_FSIZE, 4 * kGiB, "file size"},  {RLIMIT_CPU, 3600, "CPU time"},
    {RLIMIT_STACK, 8 * kMiB, "stack size"}, {RLIMIT_NOFILE, 32, "open files"}};

std::string rest_of_line(std::string_view text, std::string_view label) {
  const size_t start = text.find(fmt::format("\n{}:", label));
  if (start == std::string_view::npos) return "";
  text.remove_prefix(start + label.size() + 2);
  return std::string(trim(text.substr(0, text.find('\n'))));
}

std::uint64_t number_in_base(std::string_view text, int base) {
  std::uint64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number, base);
  return number;
}

std::string inode_at(const std::string& path) {
  const FileIdentity file = identity_at(path).value_or(FileIdentity{});
  return fmt::format("{}:{} ", file.device, file.inode);
}

// uv raises its soft limit on open files, and some builds of make that on the stack. Steps get the
// caller's limit on open files, and a compile that fails is tried again with the caller's stack.
bool is_as_good(int resource, const rlimit& own, const rlimit& launchs) {
  const bool may_be_higher = resource == RLIMIT_NOFILE || resource == RLIMIT_STACK;
  return own.rlim_max == launchs.rlim_max &&
         (may_be_higher ? own.rlim_cur >= launchs.rlim_cur : own.rlim_cur == launchs.rlim_cur);
}

}  // namespace

ProcessState::ProcessState(pid_t pid) : pid_(pid) {
  for (size_t i = 0; i < limits_.size(); ++i) {
    ::syscall(SYS_prlimit64, pid, i, nullptr, &limits_[i]);
  }
  const std::string process = fmt::format("/proc/{}/", pid);
  const std::string status = kernel::text_of(process + "status");
  const auto lines = [&](std::initializer_list<std::string_view> labels) {
    std::string values;
    for (const std::string_view label : labels) values += rest_of_line(status, label) + ';';
    return values;
  };
  constexpr int kOfProcess = 1;
  settings_ = {{"umask", lines({"Umask"})},
               {"CPU affinity", lines({"Cpus_allowed_list", "Mems_allowed_list"})},
               {"groups", lines({"Gid", "Groups"})},
               {"cgroup", kernel::text_of(process + "cgroup")},
               {"personality", kernel::text_of(process + "personality")},
               {"priority",
                fmt::format("{} {} {}", ::getpriority(PRIO_PROCESS, pid), ::sched_getscheduler(pid),
                            ::syscall(SYS_ioprio_get, kOfProcess, pid))},
               {"sandbox", lines({"NoNewPrivs", "Seccomp", "Seccomp_filters", "CapEff"})}};
  for (const char* place : {"root", "ns/mnt", "ns/net", "ns/user"}) {
    settings_["sandbox"] += inode_at(process + place);
  }
  ignored_signals_ = number_in_base(rest_of_line(status, "SigIgn"), 16);
}

std::optional<std::string> ProcessState::difference(const ProcessState& launch) const {
  if (settings_.at("sandbox") != launch.settings_.at("sandbox")) return "it runs in a sandbox";
  for (const TightLimit& tight : kTightLimits) {
    if (limit(tight.resource).rlim_cur < tight.below) {
      return fmt::format("it runs under a limit on {}", tight.name);
    }
  }
  for (int resource = 0; resource < RLIM_NLIMITS; ++resource) {
    if (!is_as_good(resource, limit(resource), launch.limit(resource))) {
      return "the build changed its resource limits";
    }
  }
  for (const auto& [name, value] : settings_) {
    if (value != launch.settings_.at(name)) return fmt::format("the build changed its {}", name);
  }
  return std::nullopt;
}

std::optional<std::string> ProcessState::obstacle(const ProcessState& launch,
                                                  const Compile& compile) const {
  if (auto found = difference(launch)) return found;
  // What a compiler does with one source is known. Other commands may use all that they inherit.
  if (compile.handling == Handling::kPlanned) return std::nullopt;
  if (!compile.links && limit(RLIMIT_STACK).rlim_cur != launch.limit(RLIMIT_STACK).rlim_cur) {
    return "the build changed its resource limits";
  }
  // The engine may stop a step, which would lose the tokens that it holds.
  if (offers_jobserver(compile.original.env) &&
      any_starts_with(compile.original.argv + compile.arguments,
                      {"-flto", "--jobserver", "-jobserver"})) {
    return "it uses the build's jobserver";
  }
  // CMake's makefiles leave a file open for every link, and a device link is known to use none.
  if (!compile.is_device_link && has_own_descriptors(launch)) {
    return "it inherits open files from the build";
  }
  return std::nullopt;
}

bool ProcessState::has_own_descriptors(const ProcessState& launch) const {
  return std::ranges::any_of(list_folder(fmt::format("/proc/{}/fd", pid_)), [&](const auto& name) {
    if (is_one_of(name, {"0", "1", "2"})) return false;
    const auto path = [&](pid_t pid, const char* folder) {
      return fmt::format("/proc/{}/{}/{}", pid, folder, name);
    };
    const std::string flags = rest_of_line(kernel::text_of(path(pid_, "fdinfo")), "flags");
    return (number_in_base(flags, 8) & O_CLOEXEC) == 0 &&
           inode_at(path(pid_, "fd")) != inode_at(path(launch.pid_, "fd"));
  });
}

}  // namespace cubake
