#include "compiler/known_tools.h"

#include <fcntl.h>

#include <cstring>
#include <map>
#include <mutex>

#include "compiler/compilers.h"
#include "support/fd.h"
#include "support/file_identity.h"
#include "support/files.h"

namespace cubake {
namespace {

// Each real tool contains a string that a wrapper around it would not contain.
Words signatures_of(const std::string& program) {
  if (const Compiler* compiler = compiler_at(program))
    return {std::string(compiler->traits.signature)};
  const std::string_view name = base_name(program);
  if (is_one_of(name, {"cc1", "cc1plus", "lto1"})) return {"GGC heuristics"};
  if (is_one_of(name, {"collect2", "lto-wrapper"})) return {"COLLECT_GCC_OPTIONS"};
  if (is_one_of(name, {"cudafe++", "cicc", "ptxas", "fatbinary", "nvlink"})) {
    return {"Cuda compilation tools"};
  }
  const std::string_view tool = name.substr(name.rfind('-') + 1);
  if (tool == "as") return {"GNU assembler"};
  if (tool == "ld" || tool.starts_with("ld.")) {
    return {"GNU ld", "GNU gold", "LLD_IN_TEST", "MOLD_"};
  }
  return {};
}

// From the end, since in most programs the texts follow tens of megabytes of code.
bool is_machine_code_with(int file, off_t size, const Words& signatures) {
  constexpr off_t kBlock = 256 * 1024;
  constexpr off_t kOverlap = 64;
  std::string block(kBlock + kOverlap, '\0');
  if (::pread(file, block.data(), 4, 0) != 4 || !block.starts_with("\177ELF")) return false;
  for (off_t start = size - size % kBlock; start >= 0; start -= kBlock) {
    const ssize_t count = ::pread(file, block.data(), block.size(), start);
    if (count < 0) return false;
    for (const std::string& text : signatures) {
      if (::memmem(block.data(), count, text.data(), text.size()) != nullptr) return true;
    }
  }
  return false;
}

}  // namespace

bool is_known_tool(const std::string& program) {
  static std::mutex mutex;
  static std::map<std::string, std::pair<FileIdentity, bool>> verdicts;
  const std::optional<FileIdentity> identity = identity_at(program);
  if (!identity) return false;
  const std::scoped_lock lock(mutex);
  auto& [checked, is_known] = verdicts[program];
  if (checked != *identity) {
    checked = *identity;
    const Words signatures = signatures_of(program);
    const Fd file(::open(program.c_str(), O_RDONLY | O_CLOEXEC));
    is_known = !signatures.empty() && is_machine_code_with(file.get(), identity->size, signatures);
  }
  return is_known;
}

bool is_ccache(const std::string& program) {
  return base_name(real_path(program).value_or("")) == "ccache";
}

}  // namespace cubake
