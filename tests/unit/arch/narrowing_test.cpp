#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "compiler/nvcc/targets.h"
#include "engine/arch_hint.h"
#include "support/error.h"
#include "support/files.h"

namespace cubake {
namespace {

using testing::HasSubstr;

NvccTargets call_of(const std::string& line, Words variables = {},
                    const std::string& cwd = "/src") {
  Command command{"/bin/nvcc", {"nvcc"}, cwd, Environment(std::move(variables))};
  for (const std::string_view word : split_fields(line)) command.argv.emplace_back(word);
  return {command, [] { return std::vector<Gpu>{75, 80, 86, 87, 89, 90, 100, 103, 120, 121}; }};
}

Command narrowed(const NvccTargets& call, std::string_view gpus) {
  return call.with_only(
      select_images(call.images(), parse_target_list(gpus), call.is_relocatable()).kept);
}

// The `code=` values that are left.
std::string left_of(const std::string& line, std::string_view gpus) {
  Words codes;
  for (const std::string& word : narrowed(call_of(line), gpus).argv) {
    if (contains(word, "code=")) codes.push_back(word.substr(word.rfind('=') + 1));
  }
  return join(codes, " ");
}

std::string gencodes(std::string_view codes) {
  std::string line;
  for (const std::string_view code : split_fields(codes)) {
    line.append(" -gencode arch=compute").append(code.substr(code.find('_')));
    line.append(",code=").append(code);
  }
  return line;
}

TEST(Narrowing, KeepsWhatTheDriverWouldLoad) {
  const struct {
    const char *codes, *gpus, *left;
  } cases[] = {
      {"sm_80 sm_90 sm_100 sm_120 compute_120", "9.0", "sm_90"},
      {"sm_75 sm_80 sm_90", "8.6", "sm_80"},
      {"sm_80 sm_86 sm_89", "8.6", "sm_86"},
      {"sm_75 sm_80 sm_90", "7.5 9.0", "sm_75 sm_90"},
      {"sm_80 sm_90 compute_90", "9.0", "sm_90 compute_90"},
      {"sm_80 compute_80 sm_90 compute_90", "12.0", "compute_90"},
      {"sm_80 compute_86", "8.9", "sm_80"},
      {"sm_80 sm_90 sm_90a", "9.0", "sm_90 sm_90a"},
      {"compute_80 sm_90a compute_90a", "10.0", "compute_80"},
      {"compute_90 sm_100a sm_100f", "10.3", "sm_100f"},
      {"compute_90 sm_100f compute_100f", "12.0", "compute_90"},
      {"sm_90 sm_100a sm_103a sm_120", "10.0f", "sm_100a sm_103a"},
      {"sm_90 sm_100a sm_103a sm_120", "10.0a", "sm_100a"},
      {"sm_80 sm_90 compute_120", "8.0+PTX", "sm_80 compute_120"},
      {"sm_80 sm_87 sm_90", "8.9", "sm_80"},
      {"sm_80 sm_87 sm_90", "8.7", "sm_87"},
      {"compute_75 sm_80 sm_90", "8.7", "compute_75 sm_80"},
      {"sm_90 sm_100 sm_101", "9.0 11.0", "sm_90 sm_101"},
      {"lto_80 lto_90 sm_80 sm_90", "9.0", "lto_90 sm_90"},
      {"lto_75 lto_80 lto_100", "9.0", "lto_80"},
      {"sm_80 sm_90a", "7.5", "sm_80 sm_90a"},
      {"sm_80 sm_90a", "7.5 9.0", "sm_90a"},
  };
  for (const auto& [codes, gpus, left] : cases) {
    EXPECT_EQ(left_of(gencodes(codes), gpus), left) << codes << " on " << gpus;
  }
}

TEST(Narrowing, AVirtualTargetWithASuffixBringsItsPlainPtx) {
  EXPECT_EQ(left_of("-arch=compute_90a" + gencodes("sm_80"), "8.0 12.0"), "sm_80 compute_90");
}

TEST(Narrowing, ReadsEverySpellingOfNvcc) {
  for (const char* line : {
           "-gencode arch=compute_80,code=sm_80 -gencode=arch=compute_90,code=sm_90",
           "--generate-code=arch=compute_80,code=[sm_80,sm_90]",
           "--generate-code code=\"sm_80,sm_90\",arch=compute_80",
           "-arch compute_80 -code sm_80,sm_90",
           "--gpu-code=sm_90 --gpu-architecture=compute_80 --gpu-code sm_86",
           "-arch=sm_90 -arch=sm_80 -gencode arch=compute_90,code=sm_90",
           "-arch=all",
           "-arch all-major",
       }) {
    EXPECT_EQ(left_of(line, "9.0"), "sm_90") << line;
  }
  EXPECT_EQ(left_of("-arch=sm_90a", "9.0"), "sm_90a compute_90a");
  EXPECT_EQ(left_of("-arch=all-major", "8.6;13.0"), "sm_80 compute_120");
  EXPECT_EQ(left_of("-arch=compute_90 -gencode arch=compute_100f,code=sm_100", "12.0"),
            "compute_90");
  EXPECT_TRUE(call_of("-arch=native" + gencodes("sm_80 sm_90")).images().empty());
}

TEST(Narrowing, LeavesOtherWordsInTheirPlaces) {
  const NvccTargets call =
      call_of("-Xptxas -arch=sm_75 -DA" + gencodes("sm_80 sm_90") + " -c k.cu");
  EXPECT_EQ(join(narrowed(call, "9.0").argv, " "),
            "nvcc -Xptxas -arch=sm_75 -DA -gencode=arch=compute_90,code=sm_90 -c k.cu");
}

TEST(Narrowing, FoldsInOnlyTheFilesAndVariablesThatMatter) {
  const TemporaryFolder folder;
  write_file(folder / "outer", "-DB --options-file inner\r\n");
  write_file(folder / "inner", gencodes("sm_90"));
  write_file(folder / "includes", "-I'a b'");
  const NvccTargets call = call_of(
      "-optf includes,outer k.cu",
      {"NVCC_PREPEND_FLAGS=-DA" + gencodes("sm_80"), "NVCC_APPEND_FLAGS=-DC='1'"}, folder.path());
  const Command command = narrowed(call, "9.0");
  EXPECT_EQ(join(command.argv, " "),
            "nvcc -DA -gencode=arch=compute_90,code=sm_90 --options-file includes -DB k.cu");
  EXPECT_EQ(command.env.entries(), Words{"NVCC_APPEND_FLAGS=-DC='1'"});

  write_file(folder / "inner", "-optf outer");
  EXPECT_THROW(call_of("-optf outer", {}, folder.path()), Error);
}

TEST(Narrowing, RelocatableCodeKeepsWhatAnyDeviceLinkMayPick) {
  const std::string targets = gencodes("sm_75 sm_80 sm_86 sm_89");
  EXPECT_EQ(left_of("-dc" + targets, "8.6"), "sm_80 sm_86");
  EXPECT_EQ(left_of("-rdc=true" + gencodes("compute_75 sm_86"), "8.6"), "compute_75 sm_86");
  EXPECT_EQ(left_of("-rdc=true -dlink -dlto" + targets, "8.6"), "sm_86");
  EXPECT_EQ(narrowed(call_of("-dc -dlto -arch=all"), "9.0").argv.back(), "-arch=sm_90");
  EXPECT_THROW(narrowed(call_of("-dc -dlto -arch=all"), "8.0;9.0"), Error);
}

TEST(Narrowing, RefusesTargetsThatNvccWouldRefuse) {
  for (const char* line :
       {"-gencode", "-gencode arch=compute_80", "-gencode code=sm_80",
        "-gencode arch=sm_80,code=sm_80", "-gencode arch=compute_80,code=sm_80,sm_86",
        "-code=sm_80", "-arch=hopper", "-optf /missing"}) {
    EXPECT_THROW(call_of(line), Error) << line;
  }
}

TEST(Narrowing, KnowsOutputsThatAreNotNamed) {
  EXPECT_EQ(call_of("-c k.cu -o x/k.o").outputs(), Words{"/src/x/k.o"});
  EXPECT_THAT(call_of("-c a/k.cu m.cu -odir out").outputs(),
              testing::IsSupersetOf({"/src/out/k.o", "/src/out/m.o"}));
}

RC_GTEST_PROP(Narrowing, AGpuThatHadCodeKeepsSomeAndNothingIsAdded, ()) {
  const auto any_gpu = rc::gen::element(75, 80, 86, 87, 89, 90, 100, 101, 103, 110, 120, 121);
  Images images(*rc::gen::inRange(1, 8));
  for (Image& image : images) {
    const Target target{*any_gpu, *rc::gen::element('\0', '\0', 'a', 'f')};
    image = {target, static_cast<ImageKind>(*rc::gen::inRange(0, 3)), target};
  }
  const std::vector<ListedTarget> gpus = {{{*any_gpu}}, {{*any_gpu}}};
  const Images kept = select_images(images, gpus, *rc::gen::arbitrary<bool>()).kept;
  RC_ASSERT(!kept.empty());
  for (const Image& image : kept) RC_ASSERT(std::count(images.begin(), images.end(), image) > 0);
  for (const ListedTarget& gpu : gpus) {
    const auto runs = [&](const Image& image) { return runs_on(image, gpu.target.number); };
    RC_ASSERT(std::ranges::any_of(kept, runs) == std::ranges::any_of(images, runs));
  }
}

TEST(Savings, AreToldOnlyForALongBuildWithMuchToDrop) {
  TargetCounts counts;
  counts.add(call_of("-arch=sm_90").images(), false);
  EXPECT_FALSE(counts.deserves_hint(10, 600));
  counts.add(call_of(gencodes("sm_80 sm_90 sm_100 sm_120")).images(), false);
  EXPECT_TRUE(counts.deserves_hint(10, 600));
  EXPECT_FALSE(counts.deserves_hint(10, 30));
  EXPECT_THAT(counts.hint(parse_target_list("9.0"), 600).value_or(""),
              testing::AllOf(HasSubstr("60%"), HasSubstr("6m00s")));
  EXPECT_FALSE(counts.hint(parse_target_list("8.0 9.0 10.0"), 600));
  EXPECT_FALSE(counts.hint({}, 600));
}

}  // namespace
}  // namespace cubake
