#include "lazy/recipe/toolkit.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <map>
#include <mutex>

#include "elf/elf_file.h"
#include "support/digest.h"
#include "support/error.h"
#include "support/fd.h"
#include "support/file_identity.h"
#include "support/files.h"
#include "toolchain/toolkits.h"

namespace cubake::lazy {
namespace {

// conda and wheels change a program's search paths, but not these sections.
std::string digest_of_program(const std::string& path) {
  const Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) throw system_error("cannot read " + path);
  ElfFile program(file.get(), kGiB);
  Hasher hasher;
  for (const std::string_view name : {".text", ".rodata"}) {
    for (const ElfSection& section : program.sections()) {
      if (section.name == name) hasher.add_field(program.read_section(section));
    }
  }
  return hasher.finish().hex();
}

std::string digest_of_part(const ToolkitPaths& paths, size_t part) {
  static std::mutex mutex;
  static std::map<std::string, std::pair<FileIdentity, std::string>> known;
  const std::string& path = paths[part];
  const std::optional<FileIdentity> identity = identity_at(path);
  if (!identity || !is_regular_file(path)) throw Error("cannot read " + path);
  const std::scoped_lock lock(mutex);
  auto& [seen, digest] = known[path];
  if (digest.empty() || seen != *identity) {
    digest = part == kLibdevice ? digest_of(read_file(path)).hex() : digest_of_program(path);
    seen = *identity;
  }
  return digest;
}

bool is_at(const ToolkitIdentity& wanted, const ToolkitPaths& paths) try {
  for (size_t part = 0; part < kToolkitParts; ++part) {
    if (digest_of_part(paths, part) != wanted.digests[part]) return false;
  }
  return true;
} catch (const Error&) {
  return false;
}

// A library may come from another machine. Here, anyone may have been able to fill its paths.
bool belongs_to_root_or_user(const std::string& path) {
  struct stat info {};
  return ::stat(path.c_str(), &info) == 0 && (info.st_uid == 0 || info.st_uid == ::geteuid());
}

ToolkitPaths parts_below(const std::string& root) {
  return {root + "/nvvm/bin/cicc", root + "/bin/ptxas", root + "/bin/fatbinary",
          root + "/nvvm/libdevice/libdevice.10.bc"};
}

}  // namespace

ToolkitIdentity identify_toolkit(std::string version, const ToolkitPaths& paths) {
  ToolkitIdentity identity{std::move(version), paths};
  for (size_t part = 0; part < kToolkitParts; ++part) {
    identity.digests[part] = digest_of_part(paths, part);
  }
  return identity;
}

ToolkitPaths locate_toolkit(const ToolkitIdentity& wanted, const Environment& env,
                            const std::function<std::string()>& fetch) {
  if (std::ranges::all_of(wanted.paths, belongs_to_root_or_user) && is_at(wanted, wanted.paths)) {
    return wanted.paths;
  }
  if (ToolkitPaths paths = parts_below(chosen_toolkit(env).root); is_at(wanted, paths))
    return paths;
  Words others;
  for (const Toolkit& toolkit : find_toolkits(env, find_python(env))) {
    if (ToolkitPaths paths = parts_below(toolkit.root); is_at(wanted, paths)) return paths;
    others.push_back(toolkit.root);
  }
  std::string trouble =
      others.empty() ? "there is none here" : "a different one is in " + join(others, " and ");
  try {
    if (ToolkitPaths paths = parts_below(fetch()); is_at(wanted, paths)) return paths;
    trouble += ", and NVIDIA's packages of that release have other tools";
  } catch (const Error& error) {
    trouble += fmt::format(", and it cannot be fetched: {}", error.what());
  }
  throw Error(
      fmt::format("{} {}, which built it, but {}. Install that toolkit and set CUDA_HOME to "
                  "its folder, or build the package again",
                  kNeedsToolkit, wanted.version, trouble));
}

}  // namespace cubake::lazy
