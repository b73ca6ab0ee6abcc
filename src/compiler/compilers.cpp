#include "compiler/compilers.h"

#include "compiler/gcc/gcc.h"
#include "compiler/nvcc/nvcc.h"
#include "support/files.h"

namespace cubake {

std::span<const Compiler* const> all_compilers() {
  static const Compiler* const compilers[] = {&gcc_compiler(), &clang_compiler(), &nvcc_compiler()};
  return compilers;
}

const Compiler* compiler_named(std::string_view name) {
  // Prefixes and versions are fields of their own: x86_64-conda-linux-gnu-g++, clang++-14.
  std::vector<std::string_view> fields = split(name, '-');
  while (fields.size() > 1 && fields.back().find_first_not_of("0123456789.") == std::string::npos) {
    fields.pop_back();
  }
  for (const Compiler* compiler : all_compilers()) {
    if (std::ranges::count(compiler->traits.names, fields.back()) != 0) return compiler;
  }
  return nullptr;
}

const Compiler* compiler_at(const std::string& program) {
  const Compiler* named = compiler_named(base_name(program));
  const Compiler* resolved = compiler_named(base_name(real_path(program).value_or(program)));
  return named != nullptr && resolved == &clang_compiler() ? resolved : named;
}

}  // namespace cubake
