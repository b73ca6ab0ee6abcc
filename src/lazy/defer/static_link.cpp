#include "lazy/defer/static_link.h"

#include <fcntl.h>

#include "elf/elf_file.h"
#include "lazy/recipe/cuda_calls.h"
#include "lazy/recipe/format.h"
#include "support/error.h"
#include "support/fd.h"
#include "support/files.h"

namespace cubake::lazy {
namespace {

bool is_lazy_with_static_runtime(const std::string& path) try {
  if (!is_regular_file(path)) return false;
  const Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  ElfFile output(file.get(), kGiB);
  if (output.header().e_type == ET_REL ||
      std::ranges::count(output.sections(), kRecipeSection, &ElfSection::name) == 0) {
    return false;
  }
  const ElfSection* imports = output.find_section(SHT_DYNSYM);
  return imports == nullptr ||
         std::ranges::none_of(output.read_symbols(*imports), [](const ElfSymbol& symbol) {
           return symbol.name == "__cudaRegisterFatBinary" && symbol.entry.st_shndx == SHN_UNDEF;
         });
} catch (const Error&) {
  return false;
}

}  // namespace

std::optional<Compile> link_with_wrapped_calls(const Compile& link) {
  if (!is_lazy_with_static_runtime(output_path_of(link))) return std::nullopt;
  Words options;
#define CUBAKE_WRAP(name, ...) options = options + Words{"-Xlinker", "--wrap=" #name};
  CUBAKE_CUDA_CALLS(CUBAKE_WRAP)
#undef CUBAKE_WRAP
  Compile wrapped = link;
  wrapped.original.argv = link.original.argv + options;
  wrapped.arguments = link.arguments + options;
  return wrapped;
}

}  // namespace cubake::lazy
