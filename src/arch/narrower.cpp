#include "arch/narrower.h"

#include <fmt/format.h>

#include "arch/launch_setup.h"
#include "compiler/read_compile.h"
#include "support/error.h"

namespace cubake {

Narrower::Narrower(std::string arch, const Command& launched, std::string launch_folder, Note note)
    : arch_(std::move(arch)),
      gpus_(parse_target_list(arch_)),
      note_(std::move(note)),
      expiry_(launched, std::move(launch_folder), Harm::kWrongCode) {}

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
  if (is_one_of(compile.other_output, {"ptx", "cubin"}))
    throw Error("they are for one target each");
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
  try {
    expiry_.add_if_link(compile, request);
    if (auto narrowed = narrow(compile)) {
      expiry_.add(compile, narrowed->outputs, request, caller);
      note_(fmt::format("--arch {} dropped GPU targets, so the result may run on no other GPU",
                        arch_));
      return std::move(narrowed->compile);
    }
  } catch (const Error& error) {
    explain(error);
  }
  return compile;
}

void Narrower::on_success(std::uint64_t request) {
  try {
    expiry_.on_success(request);
  } catch (const Error& error) {
    note_(fmt::format("--arch: {}", error.what()));
  }
}

}  // namespace cubake
