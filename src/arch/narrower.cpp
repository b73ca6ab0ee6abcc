#include "arch/narrower.h"

#include <fmt/format.h>
#include <unistd.h>

#include "arch/launch_setup.h"
#include "arch/narrowed_outputs.h"
#include "support/error.h"
#include "support/files.h"
#include "system/process_status.h"

namespace cubake {
namespace {

// Capture leaves a cache out where it can. One that is still above the compiler, as with
// `ccache cubake nvcc`, would file the narrowed object under the full command.
bool runs_under_compiler_cache(pid_t pid) {
  for (; pid > 1; pid = parent_of(pid)) {
    const std::string program = real_path(fmt::format("/proc/{}/exe", pid)).value_or("");
    if (is_one_of(base_name(program), {"ccache", "sccache", "buildcache"})) return true;
  }
  return false;
}

}  // namespace

Narrower::Narrower(std::string arch, const Command& launched, std::string launch_folder, Note note)
    : arch_(std::move(arch)),
      gpus_(parse_target_list(arch_)),
      launch_folder_(std::move(launch_folder)),
      note_(std::move(note)),
      ends_before_make_(compiler_named(base_name(launched.program)) &&
                        launched.env.find("MAKELEVEL")) {
  // It takes its date from the first look, and has to be older than the objects that depend on it.
  exists(fmt::format("/proc/{}", ::getpid()));
}

std::optional<Narrower::Narrowed> Narrower::narrow(const Compile& compile) {
  if (compile.compiler != Compiler::kNvcc) return std::nullopt;
  const Command& command = compile.original;
  const NvccCall call(command, [&] {
    const auto [known, is_new] = toolkits_.try_emplace(command.program);
    if (is_new) known->second = gpus_known_to(command);
    return known->second;
  });
  if (call.images().empty()) return std::nullopt;
  if (gpus_.empty()) {
    if (!compile.links) census_.add(call.images(), call.is_relocatable());
    return std::nullopt;
  }
  const Selection selection = select_images(call.images(), gpus_, call.is_relocatable());
  if (!selection.unserved.empty()) {
    note_(fmt::format("--arch: some files have no target that runs on {}, and cubake adds none",
                      format_target_list(selection.unserved)));
  }
  if (selection.kept.size() == call.images().size()) return std::nullopt;
  if (!is_prepared_for_arch(command.env, arch_)) throw Error("the build cleared its environment");
  if (compile.handling == Handling::kLeftToCaller) throw Error(compile.reason);
  if (ends_before_make_ && !has_expirable_depfile(compile)) {
    throw Error("make would take them for up to date; put cubake in front of make");
  }
  return Narrowed{read_compile(call.with_only(selection.kept)), call.outputs()};
}

void Narrower::explain(const Error& obstacle) const {
  if (gpus_.empty()) return;
  note_(fmt::format("--arch: some files keep all their targets: {}", obstacle.what()));
}

Compile Narrower::read_guess(const Command& command) {
  Compile compile = read_compile(command);
  try {
    if (auto narrowed = narrow(compile)) return std::move(narrowed->compile);
  } catch (const Error& error) {
    explain(error);
  }
  return compile;
}

Compile Narrower::read_request(const Command& command, std::uint64_t client, pid_t pid) {
  Compile compile = read_compile(command);
  try {
    if (auto narrowed = narrow(compile)) {
      if (runs_under_compiler_cache(pid)) throw Error("a compiler cache would keep the result");
      if (!ends_before_make_) list_narrowed_outputs(launch_folder_, narrowed->outputs);
      if (has_expirable_depfile(compile)) {
        depfiles_[client] = join_path(command.cwd, compile.depfile->path);
      }
      has_narrowed_ = true;
      note_(fmt::format("--arch {} dropped GPU targets, so the result may run on no other GPU",
                        arch_));
      return std::move(narrowed->compile);
    }
    // distutils looks only at the library, which may get narrowed code by way of an archive.
    if (has_narrowed_ && compile.links) {
      const std::string output = compile.object.empty() ? "a.out" : compile.object;
      list_narrowed_outputs(launch_folder_, {join_path(command.cwd, output)});
    }
  } catch (const Error& error) {
    explain(error);
  }
  return compile;
}

void Narrower::on_success(std::uint64_t client) {
  try {
    if (const auto depfile = depfiles_.extract(client)) expire_with_this_process(depfile.mapped());
  } catch (const Error& error) {
    note_(fmt::format("--arch: {}", error.what()));
  }
}

}  // namespace cubake
