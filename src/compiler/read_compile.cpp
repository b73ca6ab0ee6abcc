#include "compiler/read_compile.h"

#include <sys/stat.h>

#include <utility>

#include "compiler/compilers.h"
#include "compiler/gcc/gcc.h"
#include "support/error.h"
#include "support/files.h"

namespace cubake {
namespace {

bool names_callers_descriptor(std::string_view word) {
  return is_one_of(word, {"-", "-o-", "-MF-"}) || word.ends_with("=-") ||
         contains(word, "/dev/fd/") || contains(word, "/dev/std") || contains(word, "/dev/tty") ||
         contains(word, "/proc/self/") || word == "-flto=jobserver";
}

// Staged files replace their destination by rename, which is safe only for a regular file. The
// compiler does not see the destination, and so could not refuse to overwrite its source.
void check_destination(Compile& compile, const std::string& path, const struct stat& source) {
  struct stat output {};
  if (::lstat(join_path(compile.original.cwd, path).c_str(), &output) != 0) return;
  if (!S_ISREG(output.st_mode)) compile.pass_through("an output is not a regular file");
  if (source.st_dev == output.st_dev && source.st_ino == output.st_ino) {
    compile.pass_through("an output is its source");
  }
}

void check_streams(Compile& compile) {
  const Command& command = compile.original;
  for (const Words* words : {&command.argv, &std::as_const(compile.arguments)}) {
    if (std::any_of(words->begin(), words->end(), names_callers_descriptor)) {
      compile.pass_through("it uses the caller's streams", Handling::kLeftToCaller);
    }
  }
  if (compile.handling != Handling::kPlanned) return;
  struct stat source {};
  if (::stat(join_path(command.cwd, compile.source).c_str(), &source) == 0 &&
      !S_ISREG(source.st_mode)) {
    compile.pass_through("its source is not a regular file");
  }
  check_destination(compile, compile.object, source);
  if (compile.depfile) check_destination(compile, compile.depfile->path, source);
}

}  // namespace

Compile read_compile(const Command& command) {
  Compile compile{.handling = Handling::kPlanned, .original = command};
  const Compiler* known = compiler_at(command.program);
  // Most other compilers take gcc's options, which is enough to name the source in a report.
  compile.compiler = known != nullptr ? known : &gcc_compiler();
  if (known == nullptr || command.argv.empty()) {
    compile.pass_through("the compiler is not a known one");
  }
  try {
    if (command.argv.empty()) return compile;
    compile.compiler->read_options(compile);
  } catch (const Error& error) {
    compile.pass_through(error.what());
  }
  check_streams(compile);
  return compile;
}

}  // namespace cubake
