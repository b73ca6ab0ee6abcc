#include "plan/compile.h"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "capture/roles.h"
#include "compiler/compilers.h"
#include "compiler/gcc/gcc.h"
#include "compiler/read_compile.h"
#include "support/files.h"

namespace cubake {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Compile read_line(std::string_view line, const Environment& env = {},
                  const std::string& cwd = "/") {
  Words argv;
  for (const std::string_view word : split_fields(line)) argv.emplace_back(word);
  return read_compile({"/nowhere/" + argv[0], argv, cwd, env});
}

// The preloaded library cannot use the list of compilers, so it has its own list of names.
TEST(Compile, CaptureKnowsEveryCompilersNames) {
  for (const Compiler* compiler : all_compilers()) {
    for (const std::string& name : compiler->traits.names)
      EXPECT_TRUE(is_compiler_name(name)) << name;
  }
}

TEST(Compile, CompilersAreKnownByAnyOfTheirNames) {
  EXPECT_EQ(compiler_named("x86_64-conda-linux-gnu-c++"), &gcc_compiler());
  EXPECT_EQ(compiler_named("g++-12"), &gcc_compiler());
  EXPECT_EQ(compiler_named("clang++-14.0"), &clang_compiler());
  for (const char* name : {"gcc-ar", "c++filt", "clang-format", "", "-"}) {
    EXPECT_FALSE(compiler_named(name)) << name;
  }
}

TEST(Compile, TorchsNvccCommandIsPlanned) {
  const Compile compile = read_line(
      "nvcc --generate-dependencies-with-compile --dependency-output k.d -I/i -isystem /s -c k.cu "
      "-o k.o --compiler-options '-fPIC' -O3 --threads 4 -t2 -gencode=arch=compute_80,code=sm_80");
  EXPECT_EQ(compile.handling, Handling::kPlanned) << compile.reason;
  EXPECT_EQ(compile.source, "k.cu");
  EXPECT_EQ(compile.depfile.value_or(Depfile{}).path, "k.d");
  EXPECT_THAT(
      compile.arguments,
      ElementsAre("--generate-dependencies-with-compile", "-I/i", "-isystem", "/s", "-c", "k.cu",
                  "--compiler-options", "'-fPIC'", "-O3", "-gencode=arch=compute_80,code=sm_80"));
}

TEST(Compile, FlagsFromVariablesAndFilesAreFoldedIn) {
  const TemporaryFolder folder;
  write_file(folder / "flags", "-I\"a b\"\r\n-c");
  const Environment env({"NVCC_PREPEND_FLAGS=-DA", "NVCC_APPEND_FLAGS= -DZ  -t 4"});
  EXPECT_THAT(read_line("nvcc -optf flags k.cu", env, folder.path()).arguments,
              ElementsAre("-DA", "-Ia b", "-c", "k.cu", "-DZ"));
}

TEST(Compile, AVariableThatAsksForALogPassesThrough) {
  EXPECT_THAT(read_line("clang -c a.c", Environment({"CC_PRINT_HEADERS=1"})).reason,
              HasSubstr("CC_PRINT_HEADERS"));
}

TEST(Compile, NvidiasToolsGetOnlyOptionsThatNameNoFile) {
  const auto reason = [](const std::string& rest, const Words& variables = {}) {
    return read_line("nvcc -c k.cu " + rest, Environment(variables)).reason;
  };
  EXPECT_EQ(reason("-Xptxas -v,-O2,-dlcm=cg --ptxas-options=--warn-on-spills"), "");
  EXPECT_EQ(reason("-Xcudafe --diag_suppress=177 -Xfatbin -compress-all", {"PTXAS_FLAGS=-v"}), "");
  EXPECT_THAT(reason("-Xptxas -v,--options-file=a"), HasSubstr("--options-file"));
  EXPECT_THAT(reason("-Xfatbin -optf,a"), HasSubstr("-optf"));
  EXPECT_THAT(reason("-Xcicc @a"), HasSubstr("@a"));
  EXPECT_THAT(reason("-Xcudafe --preinclude=a.h"), HasSubstr("--preinclude"));
  EXPECT_THAT(reason("", {"PTXAS_FLAGS=-optf a"}), HasSubstr("-optf"));
}

TEST(Compile, AFileThatNamesItselfIsRefused) {
  const TemporaryFolder folder;
  write_file(folder / "gcc", "@gcc");
  write_file(folder / "nvcc", "--options-file nvcc");
  EXPECT_THAT(read_line("gcc @gcc", {}, folder.path()).reason, HasSubstr("too many"));
  EXPECT_THAT(read_line("nvcc -optf nvcc", {}, folder.path()).reason, HasSubstr("too many"));
}

TEST(Compile, WhatIsInDoubtPassesThroughWithItsReason) {
  const std::pair<const char*, const char*> cases[] = {
      {"nvcc -c k.cu --new-option value", "--new-option"},
      {"nvcc -c k.cu -forward-unknown-to-host-compiler -fnew value", "several inputs"},
      {"nvcc -c k.cu --keep", "--keep"},
      {"nvcc -c k.cu -Xcompiler -fPIC,--coverage", "--coverage"},
      {"nvcc -c k.cu -o", "no value"},
      {"clang -c a.c -grecord-gcc-switches", "records"},
      {"gcc -c a.c b.c", "several inputs"},
      {"gcc -c a.c -gsplit-dwarf", "-gsplit-dwarf"},
      {"gcc -c a.c -Wp,-MD,a.d", "-Wp,-MD"},
      {"gcc -x c++-header -c a.h", "no C, C++ or CUDA source"},
      {"gcc a.c -o a", "links"},
  };
  for (const auto& [line, reason] : cases) {
    EXPECT_EQ(read_line(line).handling, Handling::kPassedThrough) << line;
    EXPECT_THAT(read_line(line).reason, HasSubstr(reason)) << line;
  }
}

TEST(Compile, StreamsStayWithTheCaller) {
  for (const char* line :
       {"gcc -c a.c -MD -MF-", "gcc -x c -c -", "gcc -c /dev/fd/63.c", "nvcc --run k.cu"}) {
    EXPECT_EQ(read_line(line).handling, Handling::kLeftToCaller) << line;
  }
}

TEST(Compile, ALinkIsNoCompile) {
  EXPECT_TRUE(read_line("g++ -shared a.o -L/x -lc10 -o a.so").links);
  EXPECT_TRUE(read_line("nvcc -dlink a.o b.o -o d.o").links);
  EXPECT_FALSE(read_line("gcc a.c b.o").links);
}

RC_GTEST_PROP(Compile, APlannedCommandHasASourceAndAnObject, ()) {
  const Words words = {"-c", "-o",  "-MF", "-MD", "-x",  "c",  "cu", "a.c", "k.cu",
                       "",   "a.o", "-I",  "-",   "-t4", "--", "=",  "-MT", "-Xcompiler"};
  Words argv = *rc::gen::resize(6, rc::gen::container<Words>(rc::gen::elementOf(words)));
  argv.insert(argv.begin(), *rc::gen::element<std::string>("gcc", "nvcc"));
  const Compile compile = read_compile({"/nowhere/" + argv[0], argv, "/nowhere", {}});
  const bool planned = compile.handling == Handling::kPlanned;
  RC_ASSERT(planned == compile.reason.empty());
  RC_ASSERT(!planned || (!compile.source.empty() && !compile.object.empty()));
}

}  // namespace
}  // namespace cubake
