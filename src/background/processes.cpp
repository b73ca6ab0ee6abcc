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
#include "support/mirror/mirror.h"
#include "support/process.h"
#include "system/installer_folders.h"

namespace cubake::background {
namespace {

constexpr std::string_view kEditKinds[] = {"cpp", "cuda"};
constexpr std::string_view kOpeningKinds[] = {"first", "second", "third"};

std::string name_of_work(const Settings& settings, std::string_view kind) {
  const std::string folder = real_path(settings.cache_dir).value_or(settings.cache_dir);
  return fmt::format("cubake-{}-{}-{}", ::geteuid(), kind, digest_of(folder).hex());
}

// An abstract socket is a lock that ends with its owner, tells who that is, and leaves no file.
sockaddr_un address_of(const std::string& name) {
  sockaddr_un address{.sun_family = AF_UNIX};
  name.copy(address.sun_path + 1, sizeof address.sun_path - 1);
  return address;
}

Fd new_socket() { return Fd(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)); }

bool lock(const std::string& name, Claim& claim) {
  const sockaddr_un address = address_of(name);
  Fd socket = new_socket();
  if (::bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      ::listen(socket.get(), SOMAXCONN) != 0) {
    return false;
  }
  claim.locks.push_back(std::move(socket));
  return true;
}

// As in a Dockerfile's `RUN cubake ...`, where unfinished work would stay in the image.
bool container_ends_with_build() {
  const std::string line = try_read_file("/proc/1/cmdline").value_or("");
  const std::string words = ' ' + replace_all(line, std::string_view("\0", 1), " ");
  return contains_any(words, {" cubake ", "/bin/cubake "});
}

}  // namespace

// A memory budget is a sign that memory is what the machine lacks.
size_t most_openings(const Settings& settings) {
  constexpr unsigned kSlotsForEach = 4;
  if (settings.memory || container_ends_with_build()) return 0;
  return std::min<size_t>(settings.jobs.value_or(1) / kSlotsForEach, std::size(kOpeningKinds));
}

// The cache of a CI job is seldom used for an edit, and is often uploaded.
void start(const Settings& settings, const Command& compile) try {
  if (settings.verify || !compile.env.get("CI").empty()) return;
  const bool is_for_edits = !compile.env.find(kOpeningVariable);
  const std::string program = join_path(bin_folder(), "cubake");
  Command command{program,
                  Words{program, "--cache-dir", settings.cache_dir, "--cache-size",
                        std::to_string(settings.cache_size),
                        settings.exact_paths ? "--exact-paths=yes" : "--exact-paths=no",
                        "background", "precompile", compile.program} +
                      compile.argv,
                  // An install deletes the folder that it compiles in.
                  is_for_edits && !lies_in(is_temporary_build, compile.cwd) ? compile.cwd : "/",
                  without_mirror(compile).env.with(kExpectEditsVariable, "1")};
  if (settings.memory)
    command.env = command.env.with("CUBAKE_MEMORY", std::to_string(*settings.memory));
  const Fd nothing(::open("/dev/null", O_RDWR | O_CLOEXEC));
  sigset_t none;
  sigemptyset(&none);
  wait_for(spawn(command, {nothing.get(), nothing.get(), nothing.get(), false, &none}));
} catch (const Error&) {  // NOLINT(bugprone-empty-catch): the next build asks again.
}

Claim claim(const Settings& settings, bool is_for_cuda, const std::string& opening) {
  Claim claim;
  const std::string_view language = kEditKinds[is_for_cuda ? 1 : 0];
  const std::string name = name_of_work(settings, language);
  if (opening.empty()) {
    if (lock(name, claim)) claim.name = name;
  } else if (lock("cubake-" + digest_of(name + opening).hex(), claim)) {
    for (const std::string_view kind : kOpeningKinds) {
      if (claim.name.empty() && lock(name_of_work(settings, kind), claim))
        claim.name = name_of_work(settings, kind);
    }
  }
  return claim;
}

std::vector<pid_t> running(const Settings& settings) {
  std::vector<std::string_view> kinds(std::begin(kEditKinds), std::end(kEditKinds));
  std::ranges::copy(kOpeningKinds, std::back_inserter(kinds));
  std::vector<pid_t> pids;
  for (const std::string_view kind : kinds) {
    const sockaddr_un address = address_of(name_of_work(settings, kind));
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
