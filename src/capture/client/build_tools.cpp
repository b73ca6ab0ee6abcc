#include "capture/client/build_tools.h"

#include <fcntl.h>

#include <thread>

#include "capture/client/child.h"
#include "capture/client/ninja_options.h"
#include "capture/client/submit.h"
#include "capture/client/torch_manifest.h"
#include "capture/socket.h"
#include "capture/variables.h"
#include "support/error.h"
#include "support/files.h"

namespace cubake {
namespace {

constexpr Bytes kLargestManifest = 16 * kMiB;

unsigned ninjas_default_jobs() {
  const unsigned cpus = std::max(1U, std::thread::hardware_concurrency());
  return cpus + (cpus > 2 ? 2 : 1);
}

bool is_script(const std::string& program) {
  const Fd file(::open(program.c_str(), O_RDONLY | O_CLOEXEC));
  char head[4] = {};
  return ::read(file.get(), head, sizeof head) >= 0 &&
         std::string_view(head, sizeof head) != "\177ELF";
}

bool may_widen(const Command& command, const NinjaCall& call, const Launch& launch) {
  // A script may add a -j of its own. The ninja that it starts comes here too.
  if (call.has_other_limit || is_script(command.program)) return false;
  if (!call.jobs) return !offers_jobserver(command.env);
  if (*call.jobs == 0 || *call.jobs >= launch.width) return false;
  const auto manifest = try_read_file(join_path(call.folder, call.manifest), kLargestManifest);
  return manifest && is_torch_manifest(*manifest);
}

}  // namespace

void become_ninja(Command command, Launch launch, const std::string& look_ahead) {
  const std::optional<NinjaCall> call = read_ninja_call(command.argv);
  // Elsewhere, ninja would log commands as done that the look-ahead process only wrote down.
  if (!look_ahead.empty() &&
      (!call || call->folder != "." || !is_inside(command.cwd, look_ahead))) {
    throw Error("the look-ahead process runs ninja only in its scratch folder");
  }
  if (call) {
    const bool is_wide = !look_ahead.empty() ||
                         (may_widen(command, *call, launch) && connect_to_engine(launch.folder));
    launch.group = new_group();
    // A ninja that keeps its own -j also decides for itself what to do after a failure.
    launch.keep_going = call->keep_going || !is_wide;
    launch.plain_jobs = is_wide ? call->jobs.value_or(ninjas_default_jobs()) : 0;
    // More than that would not fit in the limits on processes and open files.
    const bool is_too_wide = call->jobs > launch.width;
    if (is_wide || is_too_wide) command.argv = with_ninja_jobs(command.argv, *call, launch.width);
    if (is_wide && launch.wide_ninja == 0) launch.wide_ninja = ::getpid();
  }
  command.env = with_capture(command.env, launch);
  if (!look_ahead.empty()) command.env = command.env.with(kLookAheadVariable, look_ahead);
  become(command);
}

// CMake runs the custom commands of a library or program in an earlier call, so this one has only
// compiles, and a link that waits for them all.
void become_make_of_target(Command command, const Launch& launch) {
  const std::string& makefile = command.argv[command.argv.size() - 2];
  const std::string flags = command.env.get("MAKEFLAGS");
  if (!contains_any(flags, {"j", "-l"}) && launch.jobs > 1 &&
      contains(try_read_file(makefile, kLargestManifest).value_or(""), "_EXTERNAL_OBJECTS =")) {
    command.argv.insert(command.argv.begin() + 1, "-j" + std::to_string(launch.jobs));
  }
  command.env = with_capture(command.env, launch);
  become(command);
}

}  // namespace cubake
