#include "arch/narrower.h"

#include <fmt/format.h>
#include <unistd.h>

#include "arch/launch_setup.h"
#include "arch/narrowed_outputs.h"
#include "compiler/read_compile.h"
#include "support/error.h"
#include "support/files.h"

namespace cubake {

Narrower::Narrower(std::string arch, const Command& launched, std::string launch_folder, Note note)
    : arch_(std::move(arch)),
      gpus_(parse_target_list(arch_)),
      launch_folder_(std::move(launch_folder)),
      note_(std::move(note)),
      callers_(launched, ::getppid(), launch_folder_) {
  // This path gets its date when it is first looked at. It has to be older than the objects whose
  // depfiles will name it.
  exists(fmt::format("/proc/{}", ::getpid()));
}

std::optional<Narrower::Narrowed> Narrower::narrow(const Compile& compile) {
  const Command& command = compile.original;
  const std::unique_ptr<TargetOptions> targets = compile.compiler->read_targets(command);
  if (!targets || targets->images().empty()) return std::nullopt;
  const Selection selection = select_images(targets->images(), gpus_, targets->is_relocatable());
  if (!selection.unserved.empty()) {
    note_(fmt::format("--arch: some files have no target that runs on {}, and cubake adds none",
                      format_target_list(selection.unserved)));
  }
  if (selection.kept.size() == targets->images().size()) return std::nullopt;
  if (!is_prepared_for_arch(command.env, arch_)) throw Error("the build cleared its environment");
  if (compile.handling == Handling::kLeftToCaller) throw Error(compile.reason);
  return Narrowed{read_compile(targets->with_only(selection.kept)), targets->outputs()};
}

void Narrower::explain(const Error& obstacle) const {
  note_(fmt::format("--arch: some files keep all their targets: {}", obstacle.what()));
}

Compile Narrower::preview(Compile compile) {
  try {
    if (auto narrowed = narrow(compile)) return std::move(narrowed->compile);
  } catch (const Error& error) {
    explain(error);
  }
  return compile;
}

Compile Narrower::apply(Compile compile, std::uint64_t request, pid_t caller) {
  const Command& command = compile.original;
  try {
    // Any link may get narrowed code by way of an archive.
    if (has_narrowed_ && compile.links) {
      const std::string output = compile.object.empty() ? "a.out" : compile.object;
      expire(request, {join_path(command.cwd, output)}, Backdating::kAtEnd);
    }
    if (auto narrowed = narrow(compile)) {
      // A device link has to agree with its objects, and is done again when they are.
      const bool follows_objects = has_narrowed_ && compile.links;
      expire(request, narrowed->outputs,
             follows_objects ? Backdating::kAtEnd : callers_.judge(compile, caller));
      if (has_expirable_depfile(compile)) {
        pending_[request].depfile = join_path(command.cwd, compile.depfile->path);
      }
      has_narrowed_ = true;
      note_(fmt::format("--arch {} dropped GPU targets, so the result may run on no other GPU",
                        arch_));
      return std::move(narrowed->compile);
    }
  } catch (const Error& error) {
    explain(error);
  }
  return compile;
}

void Narrower::expire(std::uint64_t request, const Words& outputs, Backdating when) {
  if (when != Backdating::kNever) list_narrowed_outputs(launch_folder_, outputs);
  if (when != Backdating::kAtOnce) return;
  for (const std::string& path : outputs) pending_[request].outputs[path] = change_time_of(path);
}

void Narrower::on_success(std::uint64_t request) {
  const auto pending = pending_.extract(request);
  if (!pending) return;
  for (const auto& [path, changed] : pending.mapped().outputs) backdate_if_written(path, changed);
  try {
    expire_with_this_process(pending.mapped().depfile);
  } catch (const Error& error) {
    note_(fmt::format("--arch: {}", error.what()));
  }
}

}  // namespace cubake
