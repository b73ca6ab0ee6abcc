#include "compiler/nvcc/device_link.h"

#include "compiler/nvcc/dry_run.h"
#include "compiler/nvcc/options.h"
#include "support/error.h"
#include "support/files.h"
#include "support/process.h"

namespace cubake {
namespace {

bool asks_for_optimiser(const std::string& word) {
  return contains_any(word, {"-dlto", "-lto", "link-time-opt", "lto_"});
}

// For link-time optimisation, nvlink loads a compiler with dlopen, which the watch does not see.
std::string optimiser_of(const Compile& link) {
  const Outcome steps = run_captured(nvcc_with(link, link.arguments + Words{"--dryrun"}),
                                     {.timeout = kDryRunTimeout});
  constexpr std::string_view kOption = " -nvvmpath=\"";
  const size_t option = steps.err.find(kOption);
  if (!steps.status.ok() || option == std::string::npos) {
    throw Error("nvcc's dry run names no optimiser");
  }
  const size_t start = option + kOption.size();
  return steps.err.substr(start, steps.err.find('"', start) - start) + "/lib64/libnvvm.so";
}

// PTX and optimised code get their line table at the link, with the size and the time of each
// source. Those are looked up after the first input is opened, and before the host compiler's turn.
Words sources_in_line_tables(const Compile& link, const Accesses& watched) {
  Words sources;
  bool has_begun = false;
  for (const std::string& path : watched.read) {
    if (path.ends_with("/crt/link.stub")) break;
    if (is_one_of(extension_of(path),
                  {".o", ".obj", ".lo", ".a", ".so", ".cubin", ".fatbin", ".ptx"})) {
      has_begun = true;
    } else if (has_begun && !has_word(link.arguments, path) && !has_word(watched.programs, path)) {
      sources.push_back(path);
    }
  }
  return sources;
}

}  // namespace

Accesses accesses_of_device_link(const Compile& link, Accesses watched) {
  // A tool that cannot be watched, such as a static one, would leave these out.
  for (const std::string& word : link.arguments) {
    if (word.ends_with(".o") && !word.starts_with('-') && !has_word(watched.read, word)) {
      throw Error("nvlink could not be watched");
    }
  }
  // nvcc starts each tool through the shell, which only checks the name of the current folder.
  std::erase(watched.programs, "/bin/sh");
  watched.folders.erase(link.original.env.get("PWD"));
  watched.folders.erase(real_path(link.original.cwd).value_or(""));
  // It lists the temporary folder only to remove its own files.
  const std::string temporary = link.original.env.get("TMPDIR");
  const auto listed =
      folder_at(join_path(link.original.cwd, temporary.empty() ? "/tmp" : temporary));
  std::erase_if(watched.read, [&](const std::string& path) {
    return listed && folder_at(join_path(link.original.cwd, path)) == listed;
  });

  if (std::ranges::any_of(link.arguments, asks_for_optimiser)) {
    // It is loaded only if an object has code to optimise.
    const std::string library = optimiser_of(link);
    (exists(library) ? watched.programs : watched.absent).push_back(library);
  }
  watched.dated = sources_in_line_tables(link, watched);
  return watched;
}

}  // namespace cubake
