#include "capture/look_ahead/preload/kernel_rules.h"

#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <iterator>

namespace cubake {
namespace {

// Landlock is newer than the headers of many systems that cubake is built on.
constexpr long kCreateRuleset = 444;
constexpr long kAddRule = 445;
constexpr long kRestrictSelf = 446;
constexpr int kAskVersion = 1;
constexpr int kPathBeneath = 1;
constexpr std::uint64_t kWriteFile = 1 << 1;
constexpr std::uint64_t kRemoveAndMake = 0x1ff0;
constexpr std::uint64_t kMoveBetweenFolders = 1 << 13;  // From version 2.
constexpr std::uint64_t kTruncate = 1 << 14;            // From version 3.

struct __attribute__((packed)) PathRule {
  std::uint64_t rights;
  std::int32_t fd;
};

long landlock_version() { return ::syscall(kCreateRuleset, nullptr, 0, kAskVersion); }

bool allow_path(int rules, const char* path, std::uint64_t rights) {
  const PathRule rule{rights, ::open(path, O_PATH | O_CLOEXEC)};
  return ::syscall(kAddRule, rules, kPathBeneath, &rule, 0) == 0 && ::close(rule.fd) == 0;
}

#if defined(__x86_64__)
constexpr std::uint32_t kArchitecture = AUDIT_ARCH_X86_64;
#elif defined(__aarch64__)
constexpr std::uint32_t kArchitecture = AUDIT_ARCH_AARCH64;
#elif defined(__powerpc64__)
constexpr std::uint32_t kArchitecture = AUDIT_ARCH_PPC64LE;
#else
constexpr std::uint32_t kArchitecture = 0;
#endif

// Sockets, signals to others, System V's objects and file locks are not among them.
constexpr std::uint32_t kAllowedCalls[] = {
    SYS_read,
    SYS_write,
    SYS_readv,
    SYS_writev,
    SYS_pread64,
    SYS_pwrite64,
    SYS_lseek,
    SYS_close,
    SYS_openat,
    SYS_getdents64,
    SYS_readlinkat,
    SYS_faccessat,
    SYS_newfstatat,
    SYS_fstat,
    SYS_statfs,
    SYS_fstatfs,
    SYS_getcwd,
    SYS_chdir,
    SYS_fchdir,
    SYS_fcntl,
    SYS_dup,
    SYS_dup3,
    SYS_pipe2,
    SYS_ppoll,
    SYS_pselect6,
    SYS_epoll_create1,
    SYS_epoll_ctl,
    SYS_epoll_pwait,
    SYS_eventfd2,
    SYS_sendfile,
    SYS_fsync,
    SYS_fdatasync,
    SYS_ftruncate,
    SYS_fadvise64,
    SYS_getxattr,
    SYS_lgetxattr,
    SYS_fgetxattr,
    SYS_listxattr,
    SYS_llistxattr,
    SYS_flistxattr,
    SYS_mkdirat,
    SYS_unlinkat,
    SYS_renameat2,
    SYS_symlinkat,
    SYS_umask,
    SYS_brk,
    SYS_mmap,
    SYS_munmap,
    SYS_mremap,
    SYS_mprotect,
    SYS_madvise,
    SYS_futex,
    SYS_clone,
    SYS_execve,
    SYS_execveat,
    SYS_wait4,
    SYS_waitid,
    SYS_exit,
    SYS_exit_group,
    SYS_setpgid,
    SYS_getpgid,
    SYS_getsid,
    SYS_set_tid_address,
    SYS_set_robust_list,
    SYS_restart_syscall,
    SYS_prctl,
    SYS_rt_sigaction,
    SYS_rt_sigprocmask,
    SYS_rt_sigreturn,
    SYS_rt_sigpending,
    SYS_rt_sigsuspend,
    SYS_rt_sigtimedwait,
    SYS_sigaltstack,
    SYS_setitimer,
    SYS_getpid,
    SYS_getppid,
    SYS_gettid,
    SYS_getuid,
    SYS_geteuid,
    SYS_getgid,
    SYS_getegid,
    SYS_getgroups,
    SYS_getresuid,
    SYS_getresgid,
    SYS_getrusage,
    SYS_getrandom,
    SYS_getpriority,
    SYS_uname,
    SYS_sysinfo,
    SYS_times,
    SYS_sched_yield,
    SYS_sched_getaffinity,
    SYS_clock_gettime,
    SYS_clock_getres,
    SYS_clock_nanosleep,
    SYS_nanosleep,
    SYS_gettimeofday,
    SYS_getrlimit,
    SYS_renameat,
#ifdef SYS_open
    SYS_open,
    SYS_stat,
    SYS_lstat,
    SYS_access,
    SYS_readlink,
    SYS_getdents,
    SYS_dup2,
    SYS_pipe,
    SYS_poll,
    SYS_select,
    SYS_epoll_wait,
    SYS_mkdir,
    SYS_rmdir,
    SYS_unlink,
    SYS_rename,
    SYS_symlink,
    SYS_fork,
    SYS_vfork,
    SYS_alarm,
    SYS_pause,
    SYS_time,
    SYS_getpgrp,
#endif
#ifdef SYS_arch_prctl
    SYS_arch_prctl,
#endif
#ifdef SYS_statx
    SYS_statx,
#endif
};

// Landlock has no say in these. They report success, so that a copy into the scratch folder works.
constexpr std::uint32_t kIgnoredCalls[] = {
    SYS_fchmod,
    SYS_fchmodat,
    SYS_utimensat,
#ifdef SYS_chmod
    SYS_chmod,
#endif
};

class Filter {
 public:
  void load(std::uint32_t offset) { add({BPF_LD | BPF_W | BPF_ABS, 0, 0, offset}); }
  /// Skips `count` instructions unless the loaded word is `value`.
  void only_if(std::uint32_t value, std::uint8_t count) {
    add({BPF_JMP | BPF_JEQ | BPF_K, 0, count, value});
  }
  void answer(std::uint32_t verdict) { add({BPF_RET | BPF_K, 0, 0, verdict}); }
  void answer_if(std::uint32_t value, std::uint32_t verdict) {
    only_if(value, 1);
    answer(verdict);
  }
  void answer_unless(std::uint32_t value, std::uint32_t verdict) {
    add({BPF_JMP | BPF_JEQ | BPF_K, 1, 0, value});
    answer(verdict);
  }
  bool install() {
    const sock_fprog program{size_, code_};
    return ::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
  }

 private:
  void add(sock_filter instruction) { code_[size_++] = instruction; }

  sock_filter code_[2 * (std::size(kAllowedCalls) + std::size(kIgnoredCalls)) + 16] = {};
  unsigned short size_ = 0;
};

}  // namespace

bool can_restrict_writes() { return landlock_version() > 0; }

bool restrict_writes_to(const char* folder) {
  const long version = landlock_version();
  const std::uint64_t of_files = kWriteFile | (version >= 3 ? kTruncate : 0);
  const std::uint64_t all = of_files | kRemoveAndMake | (version >= 2 ? kMoveBetweenFolders : 0);
  const auto rules = static_cast<int>(::syscall(kCreateRuleset, &all, sizeof all, 0));
  return allow_path(rules, folder, all) && allow_path(rules, "/dev/null", of_files) &&
         ::syscall(kRestrictSelf, rules, 0) == 0 && ::close(rules) == 0;
}

bool restrict_system_calls() {
  // libc and Python take this to mean an older kernel, and try an older call.
  constexpr std::uint32_t kRefused = SECCOMP_RET_ERRNO | ENOSYS;
  Filter filter;
  filter.load(offsetof(seccomp_data, arch));
  filter.answer_unless(kArchitecture, kRefused);
  filter.load(offsetof(seccomp_data, nr));
  for (const std::uint32_t call : kAllowedCalls) filter.answer_if(call, SECCOMP_RET_ALLOW);
  for (const std::uint32_t call : kIgnoredCalls) filter.answer_if(call, SECCOMP_RET_ERRNO);
  filter.answer_if(SYS_ioctl, SECCOMP_RET_ERRNO | ENOTTY);
  // Only a process's own limits, which it names by 0.
  filter.only_if(SYS_prlimit64, 3);
  filter.load(offsetof(seccomp_data, args));
  filter.answer_if(0, SECCOMP_RET_ALLOW);
  filter.answer(kRefused);
  return kArchitecture != 0 && filter.install();
}

}  // namespace cubake
