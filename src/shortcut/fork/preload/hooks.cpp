// Pauses a tool where the shared start ends, and gives each forked copy the rest of its own file.
// Each hook takes the C library's name by an assembler label, as declarations of those differ.

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "run/watch/log_format.h"
#include "shortcut/fork/preload/fork_server.h"
#include "shortcut/fork/preload/memory.h"
#include "shortcut/fork/protocol.h"

namespace cubake::forking {
namespace {

template <typename Function>
Function* next(const char* name) {
  return reinterpret_cast<Function*>(::dlsym(RTLD_NEXT, name));
}

bool has_name(const char* path, const char* start) {
  const char* slash = std::strrchr(path, '/');
  return std::strncmp(slash != nullptr ? slash + 1 : path, start, std::strlen(start)) == 0;
}

// cudafe++ reads one stream, in order.

int stream_file = -1;
off64_t stream_position = 0;
const char* whole_input = nullptr;  // Set in a copy. That file begins with the shared start.

ssize_t read_stream(void* /*cookie*/, char* buffer, size_t size) {
  ssize_t got = ::pread64(stream_file, buffer, size, stream_position);
  if (got == 0 && whole_input == nullptr) {
    whole_input = serve_forks()[kInput];
    redirect(stream_file, whole_input, O_RDONLY);
    got = ::pread64(stream_file, buffer, size, stream_position);
  }
  if (got < 0) give_up();  // The parser would take an error for the end of its input.
  stream_position += got;
  return got;
}

int seek_stream(void* /*cookie*/, off64_t* offset, int whence) {
  if (whence == SEEK_END) return -1;
  stream_position = *offset + (whence == SEEK_CUR ? stream_position : 0);
  *offset = stream_position;
  return 0;
}

// gcc's preprocessor opens its result first, and then each file as it is included.

FILE* result = nullptr;

void log_accesses_to(const char* path) {
  void* log = shared_mapping(kWatchLogSize);
  const int file = ::open(path, O_RDWR);
  if (log == nullptr ||
      ::mmap(log, kWatchLogSize, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0) != log) {
    give_up();
  }
  ::close(file);
}

const char* fork_preprocessor() {
  if (result == nullptr) give_up();
  const char* const* request = serve_forks();
  const char* const* values = request + kValues;
  log_accesses_to(values[kWatchLog]);
  ::close(::open(values[kSource], O_RDONLY));  // For the log: the input stands in for it.
  redirect(::fileno(result), values[kResult], O_WRONLY | O_CREAT | O_TRUNC);
  return request[kInput];
}

}  // namespace

#pragma GCC visibility push(default)
FILE* hook_fopen(const char* path, const char* mode) __asm__("fopen");
int hook_open(const char* path, int flags, ...) __asm__("open");
int hook_access(const char* path, int mode) __asm__("access");
#pragma GCC visibility pop

FILE* hook_fopen(const char* path, const char* mode) {
  if (has_name(path, kParserInput)) {
    if (stream_file < 0) {
      stream_file = ::open(receive_setup(), O_RDONLY);
      return ::fopencookie(nullptr, mode, {read_stream, nullptr, seek_stream, nullptr});
    }
    // It is opened again to quote a line in a diagnostic.
    if (whole_input != nullptr) path = whole_input;
  }
  FILE* file = next<decltype(hook_fopen)>("fopen")(path, mode);
  if (*mode == 'w') result = file;
  return file;
}

int hook_open(const char* path, int flags, ...) {
  mode_t mode = 0;
  if ((flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE) {
    va_list more;
    va_start(more, flags);
    mode = va_arg(more, mode_t);
    va_end(more);
  }
  if (has_name(path, kVirtualSource)) path = receive_setup();
  if (has_name(path, kVirtualRest)) path = fork_preprocessor();
  static auto* const real = next<decltype(hook_open)>("open");
  return real(path, flags, mode);
}

int hook_access(const char* path, int mode) {
  return has_name(path, kVirtualSource) ? 0 : next<decltype(hook_access)>("access")(path, mode);
}

}  // namespace cubake::forking
