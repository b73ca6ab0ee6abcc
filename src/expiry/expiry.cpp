#include "expiry/expiry.h"

#include <fmt/format.h>
#include <unistd.h>

#include "expiry/dates.h"
#include "expiry/uv_cache.h"
#include "support/files.h"

namespace cubake {
namespace {

constexpr std::string_view kPipNoCache = "PIP_NO_CACHE_DIR";
// The rare spelling tells the Python hook that it may give pip its downloads back.
constexpr std::string_view kYesFromCubake = "yEs";

}  // namespace

Environment without_wheel_caches(const Command& launched, std::string_view change) {
  const Environment for_uv = with_uv_builds_apart(launched, change);
  return for_uv.get(kPipNoCache).empty() ? for_uv.with(kPipNoCache, kYesFromCubake) : for_uv;
}

bool has_no_wheel_caches(const Environment& env) { return keeps_uv_builds_apart(env); }

Expiry::Expiry(const Command& launched, std::string launch_folder, Harm harm)
    : launch_folder_(std::move(launch_folder)),
      callers_(launched, ::getppid(), launch_folder_, harm) {
  // This path gets its date when it is first looked at. It has to be older than the objects whose
  // depfiles will name it.
  exists(fmt::format("/proc/{}", ::getpid()));
}

void Expiry::add(const Compile& compile, const Words& outputs, std::uint64_t request,
                 pid_t caller) {
  // A device link has to agree with its objects, and is done again when they are.
  const bool follows_objects = has_changed_outputs_ && compile.links;
  expire(request, outputs, follows_objects ? Backdating::kAtEnd : callers_.judge(compile, caller));
  if (has_expirable_depfile(compile)) {
    pending_[request].depfile = join_path(compile.original.cwd, compile.depfile->path);
  }
  has_changed_outputs_ = true;
}

void Expiry::add_if_link(const Compile& compile, std::uint64_t request) {
  if (!has_changed_outputs_ || !compile.links) return;
  expire(request, {output_path_of(compile)}, Backdating::kAtEnd);
}

void Expiry::expire(std::uint64_t request, const Words& outputs, Backdating when) {
  if (when != Backdating::kNever) list_expiring_outputs(launch_folder_, outputs);
  if (when != Backdating::kAtOnce) return;
  for (const std::string& path : outputs) pending_[request].outputs[path] = change_time_of(path);
}

void Expiry::on_success(std::uint64_t request) {
  const auto pending = pending_.extract(request);
  if (!pending) return;
  for (const auto& [path, changed] : pending.mapped().outputs) backdate_if_written(path, changed);
  expire_with_this_process(pending.mapped().depfile);
}

}  // namespace cubake
