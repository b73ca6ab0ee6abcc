#include "lazy/defer/deferrer.h"

#include "compiler/compiler.h"
#include "support/error.h"

namespace cubake::lazy {
namespace {

constexpr const char* kClearedEnvironment = "the build cleared its environment";

bool may_have_kernels(const Compile& compile) {
  if (!compile.compiler->traits.can_defer_kernels || compile.links) return false;
  const Words& argv = compile.original.argv;
  if (!compile.other_output.empty()) return false;
  return compile.handling == Handling::kPlanned ||
         std::ranges::any_of(argv, [](const std::string& word) { return word.ends_with(".cu"); });
}

// Throws Error with the reason.
void require_deferrable(const Compile& compile) {
  if (compile.handling != Handling::kPlanned && !compile.compiler->split_link(compile, "/"))
    throw Error(compile.reason);
  if (!has_no_wheel_caches(compile.original.env)) throw Error(kClearedEnvironment);
}

}  // namespace

Deferrer::Deferrer(const Command& launched, std::string launch_folder, Note note)
    : note_(std::move(note)), expiry_(launched, std::move(launch_folder), Harm::kNeedsTools) {}

Compile Deferrer::preview(Compile compile) {
  if (!may_have_kernels(compile) || compile.handling != Handling::kPlanned) return compile;
  compile.defers_kernels = has_no_wheel_caches(compile.original.env);
  if (!compile.defers_kernels) compile.why_not_deferred = kClearedEnvironment;
  return compile;
}

Compile Deferrer::apply(Compile compile, std::uint64_t request, pid_t caller) {
  try {
    expiry_.add_if_link(compile, request);
    if (!may_have_kernels(compile)) return compile;
    require_deferrable(compile);
    expiry_.add(compile, {output_path_of(compile)}, request, caller);
    compile.defers_kernels = true;
  } catch (const Error& error) {
    compile.why_not_deferred = error.what();
  }
  return compile;
}

void Deferrer::on_success(std::uint64_t request) {
  try {
    expiry_.on_success(request);
  } catch (const Error& error) {
    note_(std::string("warning: --lazy: ") + error.what());
  }
}

}  // namespace cubake::lazy
