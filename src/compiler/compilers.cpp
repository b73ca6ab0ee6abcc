#include "compiler/compilers.h"

#include "capture/roles.h"
#include "compiler/gcc/gcc.h"
#include "compiler/nvcc/nvcc.h"
#include "support/files.h"

namespace cubake {

std::span<const Compiler* const> all_compilers() {
  static const Compiler* const compilers[] = {&gcc_compiler(), &clang_compiler(), &nvcc_compiler()};
  return compilers;
}

const Compiler* compiler_named(std::string_view name) {
  // A prefix names the target: x86_64-conda-linux-gnu-g++.
  const std::string_view tool = after_last('-', unversioned_name(name));
  for (const Compiler* compiler : all_compilers()) {
    if (std::ranges::count(compiler->traits.names, tool) != 0) return compiler;
  }
  return nullptr;
}

const Compiler* compiler_at(const std::string& program) {
  const Compiler* named = compiler_named(base_name(program));
  const Compiler* resolved = compiler_named(base_name(real_path(program).value_or(program)));
  return named != nullptr && resolved == &clang_compiler() ? resolved : named;
}

}  // namespace cubake
