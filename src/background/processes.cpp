#include "background/processes.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "shortcut/edited_source.h"
#include "support/digest.h"
#include "support/error.h"
#include "support/files.h"
#include "support/installation.h"
#include "support/process.h"
#include "system/installer_folders.h"

namespace cubake::background {
namespace {

// An abstract socket is a lock that ends with its owner, tells who that is, and leaves no file.
sockaddr_un address_of(const Settings& settings, bool is_for_cuda) {
  const std::string name = name_of_work(settings, is_for_cuda);
  sockaddr_un address{.sun_family = AF_UNIX};
  name.copy(address.sun_path + 1, sizeof address.sun_path - 1);
  return address;
}

Fd new_socket() { return Fd(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)); }

}  // namespace

std::string name_of_work(const Settings& settings, bool is_for_cuda) {
  const std::string folder = real_path(settings.cache_dir).value_or(settings.cache_dir);
  return fmt::format("cubake-{}-{}-{}", ::geteuid(), is_for_cuda ? "cuda" : "cpp",
                     digest_of(folder).hex());
}

// The cache of a CI job is seldom used for an edit, and is often uploaded.
void start(const Settings& settings, const Command& compile) try {
  if (settings.verify || !compile.env.get("CI").empty()) return;
  const std::string program = join_path(bin_folder(), "cubake");
  Command command{program,
                  Words{program, "--cache-dir", settings.cache_dir, "--cache-size",
                        std::to_string(settings.cache_size),
                        settings.exact_paths ? "--exact-paths=yes" : "--exact-paths=no",
                        "background", "precompile", compile.program} +
                      compile.argv,
                  // An editable install deletes the folder that it compiles in.
                  lies_in(is_temporary_build, compile.cwd) ? "/" : compile.cwd,
                  compile.env.with(kExpectEditsVariable, "1")};
  if (settings.memory)
    command.env = command.env.with("CUBAKE_MEMORY", std::to_string(*settings.memory));
  const Fd nothing(::open("/dev/null", O_RDWR | O_CLOEXEC));
  sigset_t none;
  sigemptyset(&none);
  wait_for(spawn(command, {nothing.get(), nothing.get(), nothing.get(), false, &none}));
} catch (const Error&) {  // NOLINT(bugprone-empty-catch): the next build asks again.
}

Fd claim(const Settings& settings, bool is_for_cuda) {
  const sockaddr_un address = address_of(settings, is_for_cuda);
  Fd socket = new_socket();
  if (::bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      ::listen(socket.get(), SOMAXCONN) != 0) {
    socket.reset();
  }
  return socket;
}

std::vector<pid_t> running(const Settings& settings) {
  std::vector<pid_t> pids;
  for (const bool is_for_cuda : {true, false}) {
    const sockaddr_un address = address_of(settings, is_for_cuda);
    const Fd socket = new_socket();
    ucred peer{};
    socklen_t size = sizeof peer;
    if (::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 &&
        ::getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
        peer.uid == ::geteuid() && peer.pid > 0) {
      pids.push_back(peer.pid);
    }
  }
  return pids;
}

size_t stop_all(const Settings& settings) {
  const std::vector<pid_t> pids = running(settings);
  end_processes(pids);
  return pids.size();
}

}  // namespace cubake::background
