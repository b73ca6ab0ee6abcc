#include "capture/roles.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "capture/client/ninja_options.h"
#include "capture/client/torch_manifest.h"

namespace cubake {
namespace {

Words words_of(std::string_view line) {
  const auto fields = split_fields(line);
  return {fields.begin(), fields.end()};
}

Role role_of_line(std::string_view line) {
  const Words words = words_of(line);
  std::vector<const char*> argv;
  for (const std::string& word : words) argv.push_back(word.c_str());
  argv.push_back(nullptr);
  return role_of(words[0], argv.data());
}

TEST(Roles, KnowsCompilersByName) {
  for (const char* name : {"cc", "/a b/nvcc", "g++-12", "clang++-14", "gcc-4.8", "./clang",
                           "x86_64-conda-linux-gnu-c++", "aarch64-linux-gnu-gcc-13"}) {
    EXPECT_TRUE(is_compiler_name(name)) << name;
  }
  for (const char* name : {"gcc-ar", "gcc-ar-12", "c++filt", "clang-format-14", "clang-cpp", "rcc",
                           "mpicc", "cicc", "afl-gcc", "/gcc/ld", "cc1", "gcc-", "-12", ""}) {
    EXPECT_FALSE(is_compiler_name(name)) << name;
  }
}

TEST(Roles, CompilesAndLinksGoToTheEngine) {
  for (const char* line : {"gcc -c a.c", "gcc a.o -o a", "gcc -v -c a.c", "gcc -MD -MF d -c a.c",
                           "ccache nvcc -c a.cu", "sccache /a=b/g++ -c a.cc", "gcc @file",
                           "ccache debug=true sccache cc -c a.c"}) {
    EXPECT_EQ(role_of_line(line), Role::kCompiler) << line;
  }
}

TEST(Roles, ProbesAndCachesOwnCommandsRunUnwatched) {
  for (const char* line :
       {"gcc", "gcc -v", "nvcc -V", "c++ -dumpfullversion -dumpversion", "cc -E a.c", "cc -MM a.c",
        "gcc -print-file-name=x", "nvcc --dryrun -c a.cu", "ccache gcc --version", "ccache",
        "ccache -s", "sccache --start-server", "sccache rustc a.rs", "ninja --version"}) {
    EXPECT_EQ(role_of_line(line), Role::kUnwatched) << line;
  }
}

TEST(Roles, BuildTools) {
  EXPECT_EQ(role_of_line("ninja-build"), Role::kNinja);
  EXPECT_EQ(role_of_line("/x/gmake -s -f a.dir/build.make a.dir/build"), Role::kMakeOfTarget);
  EXPECT_EQ(role_of_line("make -f a.dir/build.make a.dir/depend"), Role::kOther);
  EXPECT_EQ(role_of_line("make -j2"), Role::kOther);
  EXPECT_EQ(role_of_line("icx -I/usr/include/c++ -c a.cpp -o a.o"), Role::kUnknownCompiler);
  EXPECT_EQ(role_of_line("icx -x c++ -c a.cpp -o a.o"), Role::kUnknownCompiler);
  EXPECT_EQ(role_of_line("distcc g++ -c a.cpp -o a.o"), Role::kOther);
  EXPECT_EQ(role_of_line("wc -c a.o"), Role::kOther);
}

TEST(Roles, LoneCompilerCalls) {
  for (const char* line : {"c++ -c a.cc", " ccache  /x/nvcc -c a.cu ''\"'\"'-fPIC'\"'\"''",
                           "gcc '-DA=(1|2);$x' -c a\\&b.c", "gcc \"-DA=(1)\" -c a.c >log"}) {
    EXPECT_TRUE(is_lone_compiler_call(line)) << line;
  }
  for (const char* line : {"", "ccache", "gcc -c a.c && x", "gcc -c a.c; x", "gcc -c a.c\nx",
                           "gcc \"$(x)\"", "gcc `x`", "CC=/bin/gcc make", "'/a/gcc b/tool'",
                           "gcc -E a.c", "gcc 'a", "gcc \"'\"; x \"'\""}) {
    EXPECT_FALSE(is_lone_compiler_call(line)) << line;
  }
}

TEST(Roles, QuotedWordsNeverMakeALineCompound) {
  EXPECT_TRUE(rc::check([](const Words& words) {
    RC_ASSERT(is_simple_shell_line(shell_join(words)));
    RC_ASSERT_FALSE(is_simple_shell_line(shell_join(words) + " ; x"));
  }));
}

std::string widened(std::string_view line) {
  const auto call = read_ninja_call(words_of(line));
  if (!call) return "unchanged";
  return join(with_ninja_jobs(words_of(line), *call, 99), " ") +
         (call->keep_going ? " [goes on]" : "");
}

TEST(NinjaOptions, OurJobsComeLast) {
  EXPECT_EQ(widened("ninja"), "ninja -j99");
  EXPECT_EQ(widened("ninja -j 2 all"), "ninja -j 2 -j99 all");
  EXPECT_EQ(widened("ninja -vj2 all -j 3"), "ninja -vj2 all -j 3 -j99");
  EXPECT_EQ(widened("ninja -j1 -- -t"), "ninja -j1 -j99 -- -t");
  EXPECT_EQ(widened("ninja -C -n -fninja.txt"), "ninja -C -n -fninja.txt -j99");
}

TEST(NinjaOptions, FindsEveryLimit) {
  const auto read = [](const char* line) { return read_ninja_call(words_of(line)).value(); };
  for (const char* line : {"ninja -j1", "ninja -vj 1", "ninja all -j4 -j1", "ninja -C -j2 -j 1"}) {
    EXPECT_EQ(read(line).jobs, 1U) << line;
  }
  EXPECT_FALSE(read("ninja -f -j1 -- -j1").jobs);
  for (const char* line : {"ninja -l2", "ninja -k 3", "ninja --jobserver-pool", "ninja -m50"}) {
    EXPECT_TRUE(read(line).has_other_limit) << line;
  }
  EXPECT_FALSE(read("ninja -v --quiet -k0 -d explain").has_other_limit);
}

constexpr std::string_view kTorchManifest = R"(ninja_required_version = 1.3
cxx = ccache c++

cflags = -DNAME=\"a\" '-DB=(c)'
ldflags = -shared -Wl,-rpath,'$$ORIGIN'

rule compile
  command = $cxx -MMD -MF $out.d $cflags -c $in -o $out $post_cflags
  depfile = $out.d
  deps = gcc

rule link
  command = $cxx $in $ldflags -o $out

build a$ b.o: compile /a$ b.cpp
build c.o: compile /c.cpp
build x.so: link a$ b.o c.o

default x.so
)";

TEST(TorchManifest, AcceptsOnlyWhatNoOrderCanChange) {
  EXPECT_TRUE(is_torch_manifest(kTorchManifest));
  const std::pair<const char*, const char*> edits[] = {
      {"ccache c++", "./generate"},      {"$post_cflags", "&& touch v.h"},
      {"link a$ b.o c.o", "link c.o"},   {"c.o: compile", "c.h.gch: compile"},
      {"default x.so", "include other"}, {"default x.so", "build d.o: compile d.cpp"},
      {"-shared", "; touch v.h"},        {"-shared", "-fmodules-ts"},
      {"/c.cpp", "/c.cpp\n  cxx = sh"},  {"$cxx $in", "sh $in"}};
  for (const auto& [from, to] : edits) {
    EXPECT_FALSE(is_torch_manifest(replace_all(kTorchManifest, from, to))) << to;
  }
}

TEST(TorchManifest, AnEdgeOfAnUnknownRuleIsRefusedWhereverItStands) {
  EXPECT_TRUE(rc::check([] {
    const std::vector<std::string_view> lines = split(kTorchManifest, '\n');
    Words edited(lines.begin(), lines.end());
    edited.insert(edited.begin() + *rc::gen::inRange<size_t>(0, lines.size()),
                  "build v.h: generate " + *rc::gen::arbitrary<std::string>());
    RC_ASSERT_FALSE(is_torch_manifest(join(edited, "\n")));
  }));
}

TEST(NinjaOptions, KeepGoing) {
  EXPECT_EQ(widened("ninja -k 0"), "ninja -k 0 -j99 [goes on]");
  EXPECT_EQ(widened("ninja -vk5"), "ninja -vk5 -j99 [goes on]");
  EXPECT_EQ(widened("ninja -k0 -k1"), "ninja -k0 -k1 -j99");
}

TEST(NinjaOptions, CallsThatStartNoEdgeStayAsTheyAre) {
  for (const char* line : {"ninja -t clean", "ninja -C x -tdeps", "ninja -vn", "ninja -v --version",
                           "ninja -h", "ninja -C"}) {
    EXPECT_EQ(widened(line), "unchanged") << line;
  }
}

}  // namespace
}  // namespace cubake
