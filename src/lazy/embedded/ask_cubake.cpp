#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/auxv.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "lazy/embedded/code.h"

namespace cubake::lazy {
namespace {

// cubake fills this in when it hands an object over, so that cached objects do not depend on it.
struct Origin {
  char mark[sizeof kOriginMark - 1];
  char path[kOriginRoom];
};
constexpr Origin blank_origin() {
  Origin origin{};
  for (std::size_t i = 0; i < sizeof origin.mark; ++i) origin.mark[i] = kOriginMark[i];
  return origin;
}
const volatile Origin kOrigin = blank_origin();

/// A running `cubake lazy serve`.
class Server {
 public:
  explicit Server(const char* program) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) return;
    socket_ = ends[0];
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    const char* const argv[] = {"cubake", "lazy", "serve", nullptr};
    if (posix_spawn(&pid_, program, &actions, nullptr, const_cast<char* const*>(argv), environ) !=
        0) {
      pid_ = 0;
    }
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
  }
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server() {
    end();
    close(socket_);
  }

  /// Hangs up and waits. Returns whether a signal ended the server.
  bool end() {
    // A child that another thread has forked may hold the socket too, so closing is not enough.
    shutdown(socket_, SHUT_RDWR);
    while (pid_ != 0 && waitpid(pid_, &status_, 0) < 0 && errno == EINTR) {
    }
    pid_ = 0;
    return WIFSIGNALED(status_);
  }

  bool has_started() const { return pid_ != 0; }

  bool send_all(const void* bytes, std::size_t size) {
    for (const auto* next = static_cast<const char*>(bytes); size != 0;) {
      if (!await(POLLOUT)) return false;
      const ssize_t count = send(socket_, next, size, MSG_NOSIGNAL | MSG_DONTWAIT);
      if (count < 0 && errno != EINTR && errno != EAGAIN) return false;
      if (count < 0) continue;
      next += count;
      size -= count;
    }
    return true;
  }

  bool receive_all(void* bytes, std::size_t size) {
    for (auto* next = static_cast<char*>(bytes); size != 0;) {
      if (!await(POLLIN)) return false;
      const ssize_t count = recv(socket_, next, size, MSG_DONTWAIT);
      if (count == 0 || (count < 0 && errno != EINTR && errno != EAGAIN)) return false;
      if (count < 0) continue;
      next += count;
      size -= count;
    }
    return true;
  }

 private:
  // The socket alone does not show the server's death, if a forked child holds its other end.
  bool await(short event) {
    constexpr int kIntervalMs = 500;
    while (true) {
      pollfd entry{socket_, event, 0};
      if (poll(&entry, 1, pid_ != 0 ? kIntervalMs : 0) > 0) return true;
      if (pid_ == 0) return false;
      if (waitpid(pid_, &status_, WNOHANG) != 0) pid_ = 0;
    }
  }

  int socket_ = -1;
  pid_t pid_ = 0;
  int status_ = 0;
};

bool send_text(Server& server, const RecipeHeader& recipe) {
  const auto* distances = reinterpret_cast<const std::int32_t*>(&recipe + 1);
  for (std::uint64_t i = 0; i < recipe.chunk_count; ++i) {
    const char* chunk = reinterpret_cast<const char*>(&distances[i]) + distances[i];
    if (!server.send_all(chunk, reinterpret_cast<const RecordHeader*>(chunk)->size)) return false;
  }
  return true;
}

Code converse(Server& server, const RecipeHeader& recipe, const char* name, const GpuSet& gpus) {
  char path[PATH_MAX];
  find_own_file(path, sizeof path);
  const Request request{.gpus = gpus,
                        .name_size = std::strlen(name),
                        .path_size = std::strlen(path),
                        .recipe_size = recipe.record.size};
  // A server that has given up early has still sent its reason.
  if (server.send_all(&request, sizeof request) && server.send_all(name, request.name_size) &&
      server.send_all(path, request.path_size)) {
    server.send_all(&recipe, recipe.record.size);
  }
  Reply reply{};
  bool is_answered = server.receive_all(&reply, sizeof reply);
  if (is_answered && reply.answer == Answer::kNeedsText) {
    send_text(server, recipe);
    is_answered = server.receive_all(&reply, sizeof reply);
  }
  auto* bytes = static_cast<char*>(is_answered ? std::calloc(1, reply.size + 1) : nullptr);
  if (bytes != nullptr && server.receive_all(bytes, reply.size)) return {reply.answer, bytes};
  std::free(bytes);
  return {Answer::kInterrupted};
}

// A library may come from another machine, where its path to cubake meant something else.
bool is_trusted(const char* program) {
  char library[PATH_MAX];
  find_own_file(library, sizeof library);
  struct stat of_program {};
  struct stat of_library {};
  return stat(program, &of_program) == 0 &&
         (of_program.st_uid == 0 || of_program.st_uid == geteuid() ||
          (stat(library, &of_library) == 0 && of_library.st_uid == of_program.st_uid));
}

/// The places where cubake may be: where it was at the build, beside the program, and on PATH.
class Candidates {
 public:
  /// Null after the last.
  const char* next() {
    if (++tried_ == 1) {
      for (std::size_t i = 0; i < kOriginRoom; ++i) path_[i] = kOrigin.path[i];
      return is_trusted(path_) ? path_ : next();
    }
    if (tried_ == 2) {
      const auto* program = reinterpret_cast<const char*>(getauxval(AT_EXECFN));
      const char* slash = program != nullptr ? std::strrchr(program, '/') : nullptr;
      return slash != nullptr && is_trusted(in_folder(program, slash - program)) ? path_ : next();
    }
    while (search_path_ != nullptr && *search_path_ != 0) {
      const char* folder = search_path_;
      const std::size_t size = std::strcspn(folder, ":");
      search_path_ += size + (folder[size] == ':' ? 1 : 0);
      if (folder[0] == '/' && access(in_folder(folder, size), X_OK) == 0) return path_;
    }
    return nullptr;
  }

 private:
  const char* in_folder(const char* folder, std::size_t size) {
    std::snprintf(path_, sizeof path_, "%.*s/cubake", static_cast<int>(size), folder);
    return path_;
  }

  int tried_ = 0;
  const char* search_path_ = secure_getenv("PATH");
  char path_[PATH_MAX] = {};
};

}  // namespace

Code ask_cubake(const RecipeHeader& recipe, const char* name, const GpuSet& gpus) {
  Code code;
  Candidates candidates;
  while (const char* program = candidates.next()) {
    Server server(program);
    if (!server.has_started()) continue;
    code = converse(server, recipe, name, gpus);
    if (code.bytes != nullptr || server.end()) break;
    // This cubake is too old to know the request.
    code = {};
  }
  return code;
}

}  // namespace cubake::lazy
