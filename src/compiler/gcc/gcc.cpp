#include "compiler/gcc/gcc.h"

#include "compiler/gcc/options.h"
#include "compiler/gcc/plan.h"

namespace cubake {
namespace {

constexpr std::string_view kColourOption = "-fdiagnostics-color=always";

class Gcc : public Compiler {
 public:
  Gcc()
      : Compiler({.names = {"gcc", "g++", "cc", "c++"},
                  .signature = "Using built-in specs",
                  .has_cacheable_links = true,
                  .can_share_headers = true,
                  .colour_option = kColourOption}) {}

  void read_options(Compile& compile) const override { read_gcc_options(compile); }
  Plan plan(const Compile& compile, const std::string& work_folder,
            const std::string& seed) const override {
    return plan_gcc(compile, work_folder, seed);
  }

  bool ignores_closing_comments(const Compile& compile) const override {
    // With these options, a comment can be an error or raise a warning.
    return compile.other_output.empty() &&
           !any_starts_with(
               compile.arguments,
               {"-ansi", "-std=c89", "-std=c90", "-std=gnu89", "-std=gnu90", "-std=iso", "--std",
                "-Wc90", "-Wtrailing-", "-Wleading-", "-Werror=c90", "-Wp,", "-fpreprocessed",
                "-finput-charset", "-specs", "--specs"});
  }
};

// It records a checksum of the source, so comments count. Its precompiled headers change the order
// of static initialisers, so it shares none.
class Clang : public Compiler {
 public:
  Clang()
      : Compiler({.names = {"clang", "clang++"},
                  .signature = "CCC_OVERRIDE_OPTIONS",
                  .replaces_empty_object = true,
                  .has_cacheable_links = true,
                  .colour_option = kColourOption}) {}

  void read_options(Compile& compile) const override {
    read_gcc_options(compile, {"-grecord-gcc-switches"});
  }
  Plan plan(const Compile& compile, const std::string& work_folder,
            const std::string& seed) const override {
    return plan_gcc(compile, work_folder, seed);
  }
};

}  // namespace

// These are never destroyed, because a thread may still use them while the process exits.
const Compiler& gcc_compiler() {
  static const Compiler* const compiler = new Gcc;
  return *compiler;
}

const Compiler& clang_compiler() {
  static const Compiler* const compiler = new Clang;
  return *compiler;
}

}  // namespace cubake
