#include "compiler/split_sources.h"

#include <set>

#include "compiler/gcc/gcc.h"
#include "compiler/read_compile.h"
#include "support/files.h"

namespace cubake {

std::vector<Command> split_sources(const Compile& compile) {
  const Words sources = Words{compile.source} + compile.other_sources;
  const Words& argv = compile.original.argv;
  // nvcc's threads work on several sources at once, and go on after one of them fails.
  if (compile.has_own_threads) return {};
  // The meaning of -x depends on where it stands, and the sources would share a named depfile.
  if (sources.size() < 2 || compile.handling != Handling::kPassedThrough ||
      !compile.object.empty() ||
      any_starts_with(argv + compile.arguments,
                      {"-x", "--x", "-MF", "-MT", "-MQ", "--dependency-"})) {
    return {};
  }
  std::vector<Command> commands;
  std::set<std::string> objects;
  for (const std::string& source : sources) {
    if (std::ranges::count(argv, source) != 1) return {};
    // clang compiles nothing if a source is missing. It calls an option unused, which can be an
    // error, only if none of the languages takes it.
    if (compile.compiler == &clang_compiler() &&
        (!exists(join_path(compile.original.cwd, source)) ||
         (extension_of(source) == ".c") != (extension_of(compile.source) == ".c"))) {
      return {};
    }
    Command& command = commands.emplace_back(compile.original);
    std::erase_if(command.argv, [&](const std::string& word) {
      return word != source && has_word(sources, word);
    });
    const Compile part = read_compile(command);
    if (part.handling != Handling::kPlanned || !objects.insert(part.object).second) return {};
  }
  return commands;
}

}  // namespace cubake
