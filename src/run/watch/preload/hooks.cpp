// Preloaded into a compiler, to log the files that it opens or fails to find. Each hook has a name
// of its own and takes the C library's by an assembler label, so it need not repeat a declaration
// that differs between versions of the library.

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <initializer_list>

#include "run/watch/log_format.h"
#include "support/file_identity.h"
#include "support/raw_environment.h"

namespace cubake {
namespace {

char* shared_log = nullptr;

void attach_once();

void log_event(WatchEvent event, const char* path, const struct stat* info = nullptr) {
  attach_once();
  if (shared_log == nullptr) return;
  const size_t path_size = std::strlen(path) + 1;
  const size_t size = 1 + (info != nullptr ? sizeof(FileIdentity) : 0) + path_size;
  auto* used = reinterpret_cast<std::uint64_t*>(shared_log);
  const size_t start = kWatchLogHeader + __atomic_fetch_add(used, size, __ATOMIC_RELAXED);
  if (start + size > kWatchLogSize) return;  // The reader sees the overflow.
  if (info != nullptr) {
    const FileIdentity identity = identity_of(*info);
    std::memcpy(shared_log + start + 1, &identity, sizeof identity);
  }
  std::memcpy(shared_log + start + size - path_size, path, path_size);
  shared_log[start] = static_cast<char>(event);
}

bool can_be_named(int folder, const char* path) {
  if (path == nullptr || *path == '\0') return false;
  if (folder == AT_FDCWD || *path == '/') return true;
  log_event(WatchEvent::kLost, path);
  return false;
}

void log_failure(const char* path) {
  if (errno == ENOENT || errno == ENOTDIR) log_event(WatchEvent::kAbsent, path);
}

int raw_stat(int folder, const char* path, struct stat* info, int flags) {
  return static_cast<int>(::syscall(SYS_newfstatat, folder, path, info, flags));
}

bool is_assembler() {
  const char* dash = std::strrchr(program_invocation_short_name, '-');
  return std::strcmp(dash != nullptr ? dash + 1 : program_invocation_short_name, "as") == 0;
}

int log_open(int fd, int folder, const char* path, int flags) {
  if (!can_be_named(folder, path)) return fd;
  struct stat info {};
  if (fd < 0) {
    log_failure(path);
  } else if ((flags & O_ACCMODE) != O_RDONLY) {
    log_event(WatchEvent::kWritten, path);
  } else {
    raw_stat(fd, "", &info, AT_EMPTY_PATH);
    log_event(WatchEvent::kRead, path, &info);
    if (is_assembler()) log_event(WatchEvent::kEmbedded, path);
  }
  return fd;
}

// A file that is only found counts as read: that is how clang answers `__has_include`. Programs
// that a driver comes across while it searches do not.
int log_stat(int result, int folder, const char* path, const struct stat* info) {
  if (!can_be_named(folder, path)) return result;
  if (result != 0) {
    log_failure(path);
  } else if (S_ISDIR(info->st_mode)) {
    log_event(WatchEvent::kFolderFound, path, info);
  } else if (S_ISREG(info->st_mode) &&
             ((info->st_mode & S_IXUSR) == 0 || std::strstr(path, "/bin/") == nullptr)) {
    log_event(WatchEvent::kRead, path, info);
  }
  return result;
}

// gcc opens a system header by its resolved name, which would hide a link that is later changed.
char* log_resolved(char* resolved, const char* path) {
  struct stat info {};
  if (resolved == nullptr || raw_stat(AT_FDCWD, path, &info, 0) != 0 || !S_ISREG(info.st_mode)) {
    return resolved;
  }
  log_event(WatchEvent::kResolved, path);
  if (std::strcmp(resolved, path) != 0) log_stat(0, AT_FDCWD, path, &info);
  return resolved;
}

// Whether `path` is a name from a line marker. If so, `real` gets the file that it stands for.
bool find_quoted_file(const char* path, char (&real)[PATH_MAX]) {
  const char* marked = find_variable(kQuotingVariable);
  if (path == nullptr || marked == nullptr || is_assembler()) return false;
  while (const char* middle = std::strchr(marked, '\n')) {
    const char* end = std::strchr(middle + 1, '\n');
    if (end == nullptr) break;
    if (std::strncmp(path, marked, middle - marked) == 0) {
      return std::snprintf(real, sizeof real, "%.*s%s", static_cast<int>(end - middle - 1),
                           middle + 1, path + (middle - marked)) < PATH_MAX;
    }
    marked = end + 1;
  }
  return false;
}

int log_library(dl_phdr_info* library, size_t, void*) {
  for (const char* part : {"/libLLVM", "/libclang", "/libbfd", "/libopcodes", "/libisl"}) {
    if (std::strstr(library->dlpi_name, part) != nullptr) {
      log_event(WatchEvent::kProgram, library->dlpi_name);
    }
  }
  return 0;
}

void attach() {
  const char* path = find_variable(kWatchLogVariable);
  if (path == nullptr) return;
  const int fd = static_cast<int>(::syscall(SYS_openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC));
  if (fd < 0) return;
  void* memory = ::mmap(nullptr, kWatchLogSize, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  ::close(fd);
  if (memory == MAP_FAILED) return;
  shared_log = static_cast<char*>(memory);
  char folder[PATH_MAX];
  log_event(WatchEvent::kFolder, ::getcwd(folder, sizeof folder) != nullptr ? folder : "");
  log_event(WatchEvent::kProgram, reinterpret_cast<const char*>(::getauxval(AT_EXECFN)));
  ::dl_iterate_phdr(log_library, nullptr);
}

// Also at the first event, since the constructors of other libraries run before this one.
__attribute__((constructor)) void attach_once() {
  static bool has_tried = false;
  if (has_tried) return;
  has_tried = true;
  const int error = errno;
  attach();
  errno = error;
}

template <typename Function>
Function* find_next(Function*& known, const char* name) {
  if (known == nullptr) known = reinterpret_cast<Function*>(::dlsym(RTLD_NEXT, name));
  return known;
}

bool takes_mode(int flags) { return (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE; }

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses,clang-diagnostic-reserved-identifier)
#define HOOK(result, name, ...)                                                          \
  __attribute__((visibility("default"))) result hook_##name(__VA_ARGS__) __asm__(#name); \
  [[maybe_unused]] static decltype(hook_##name)* next_##name = nullptr;                  \
  result hook_##name(__VA_ARGS__)
#define NEXT(name) find_next(next_##name, #name)
#define READ_MODE(flags)                                            \
  va_list rest;                                                     \
  va_start(rest, flags);                                            \
  const mode_t mode = takes_mode(flags) ? va_arg(rest, mode_t) : 0; \
  va_end(rest)

// Every call has a twin for large files, which on a 64-bit machine is the same call. The stat
// family goes straight to the kernel, since each version of the library hides one half of it.
#define FILE_HOOKS(twin)                                                                  \
  HOOK(int, open##twin, const char* path, int flags, ...) {                               \
    READ_MODE(flags);                                                                     \
    return log_open(NEXT(open##twin)(path, flags, mode), AT_FDCWD, path, flags);          \
  }                                                                                       \
  HOOK(int, __open##twin##_2, const char* path, int flags) {                              \
    return log_open(NEXT(__open##twin##_2)(path, flags), AT_FDCWD, path, flags);          \
  }                                                                                       \
  HOOK(int, openat##twin, int folder, const char* path, int flags, ...) {                 \
    READ_MODE(flags);                                                                     \
    return log_open(NEXT(openat##twin)(folder, path, flags, mode), folder, path, flags);  \
  }                                                                                       \
  HOOK(FILE*, fopen##twin, const char* path, const char* how) {                           \
    char real[PATH_MAX];                                                                  \
    if (*how == 'r' && find_quoted_file(path, real)) return NEXT(fopen##twin)(real, how); \
    FILE* file = NEXT(fopen##twin)(path, how);                                            \
    const int flags = *how == 'r' && !std::strchr(how, '+') ? O_RDONLY : O_WRONLY;        \
    log_open(file != nullptr ? ::fileno(file) : -1, AT_FDCWD, path, flags);               \
    return file;                                                                          \
  }                                                                                       \
  HOOK(int, mkstemps##twin, char* path, int suffix) {                                     \
    return log_open(NEXT(mkstemps##twin)(path, suffix), AT_FDCWD, path, O_RDWR);          \
  }                                                                                       \
  HOOK(int, stat##twin, const char* path, struct stat* info) {                            \
    return log_stat(raw_stat(AT_FDCWD, path, info, 0), AT_FDCWD, path, info);             \
  }                                                                                       \
  HOOK(int, __xstat##twin, int, const char* path, struct stat* info) {                    \
    return log_stat(raw_stat(AT_FDCWD, path, info, 0), AT_FDCWD, path, info);             \
  }                                                                                       \
  HOOK(int, fstatat##twin, int folder, const char* path, struct stat* info, int flags) {  \
    return log_stat(raw_stat(folder, path, info, flags), folder, path, info);             \
  }

FILE_HOOKS()
FILE_HOOKS(64)

HOOK(int, access, const char* path, int how) {
  const int result = NEXT(access)(path, how);
  if (result != 0 && can_be_named(AT_FDCWD, path)) log_failure(path);
  return result;
}

// clang picks the newest gcc installation by listing a folder.
HOOK(DIR*, opendir, const char* path) {
  DIR* folder = NEXT(opendir)(path);
  log_open(folder != nullptr ? ::dirfd(folder) : -1, AT_FDCWD, path, O_RDONLY);
  return folder;
}

HOOK(char*, __realpath_chk, const char* path, char* buffer, size_t size) {
  return log_resolved(NEXT(__realpath_chk)(path, buffer, size), path);
}

// dlsym may find an old version of realpath, which refuses a null buffer.
HOOK(char*, realpath, const char* path, char* buffer) {
  return hook___realpath_chk(path, buffer, PATH_MAX);
}

HOOK(char*, canonicalize_file_name, const char* path) { return hook_realpath(path, nullptr); }

// Not by the C library's getenv, since allocators call this before dlsym can work.
HOOK(char*, getenv, const char* name) {
  log_event(WatchEvent::kVariable, name);
  return find_variable(name);
}

HOOK(char*, secure_getenv, const char* name) { return hook_getenv(name); }

// A static program does not load this library, so only its parent can tell of it.
#define EXEC_HOOKS(search)                                                             \
  HOOK(int, execv##search, const char* path, char* const* argv) {                      \
    log_event(WatchEvent::kStarted, path);                                             \
    return NEXT(execv##search)(path, argv);                                            \
  }                                                                                    \
  HOOK(int, execv##search##e, const char* path, char* const* argv, char* const* env) { \
    log_event(WatchEvent::kStarted, path);                                             \
    return NEXT(execv##search##e)(path, argv, env);                                    \
  }                                                                                    \
  HOOK(int, posix_spawn##search, pid_t* pid, const char* path, const void* actions,    \
       const void* attributes, char* const* argv, char* const* env) {                  \
    log_event(WatchEvent::kStarted, path);                                             \
    return NEXT(posix_spawn##search)(pid, path, actions, attributes, argv, env);       \
  }

EXEC_HOOKS()
EXEC_HOOKS(p)

// Compilers ask for the local time only to expand a time macro, however its name was put together.
HOOK(tm*, localtime, const time_t* time) {
  log_event(WatchEvent::kClock, "");
  return NEXT(localtime)(time);
}

HOOK(tm*, localtime_r, const time_t* time, tm* result) {
  log_event(WatchEvent::kClock, "");
  return NEXT(localtime_r)(time, result);
}
// NOLINTEND(bugprone-macro-parentheses,clang-diagnostic-reserved-identifier)

}  // namespace cubake
