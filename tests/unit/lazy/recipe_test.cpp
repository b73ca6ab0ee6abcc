#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "engine/lazy_hint.h"
#include "expiry/makefile.h"
#include "lazy/command/library.h"
#include "lazy/command/likely_next.h"
#include "lazy/command/needed_units.h"
#include "support/error.h"
#include "support/files.h"

namespace cubake::lazy {
namespace {

Recipe recipe_with(const Words& argv) {
  const Step cicc{.command = {.argv = argv}, .inputs = {"k.ii"}, .outputs = {"k.ptx"}};
  return {.source = "k.cu",
          .images = {{{{80}, ImageKind::kCubin, {80}}, cicc, cicc},
                     {{{90}, ImageKind::kCubin, {90}}, cicc, cicc}},
          .bundle_command = {"fatbinary"}};
}

TEST(Recipes, KeepAnyBytesOfANameAndRefuseDamage) {
  EXPECT_TRUE(rc::check([](const std::string& name) {
    Recipe recipe = recipe_with({"cicc", "--orig_src_file_name", name});
    recipe.source = name;
    const std::string encoded = encode_recipe(recipe);
    std::string bytes = make_record(RecordKind::kRecipe, digest_of(encoded), "", compress(encoded));
    RC_ASSERT(read_recipe(read_records(bytes).at(0)).source == name);
    bytes[*rc::gen::inRange<size_t>(0, bytes.size())] ^= 0x10;
    try {
      RC_ASSERT(read_recipe(read_records(bytes).at(0)).source == name);
    } catch (const Error&) {
      RC_SUCCEED();
    }
  }));
}

TEST(Recipes, CannotLeaveTheirFolder) {
  EXPECT_NO_THROW(decode_recipe(encode_recipe(recipe_with({"cicc", "-o", "/cubake-work/k.ptx"}))));
  for (const char* path : {"/etc/x", "../x", "/cubake-work/../x", "--out=../cubake-work/x"}) {
    EXPECT_THROW(decode_recipe(encode_recipe(recipe_with({"cicc", "-o", path}))), Error) << path;
  }
  EXPECT_THROW(decode_recipe(std::string(100000, '\x91')), Error);
}

// The two sections of a lazy library, as an earlier release wrote them. They are never made again.
TEST(Stored, LazyRecordsOfFormat1Open) {
  const std::string section = read_file("stored/2/lazy.recipes");
  const std::vector<Record> records = read_records(section);
  const auto header = checked_entry<RecipeHeader>(records.at(1).bytes);
  EXPECT_TRUE(header.served.has(90) && !header.served.has(80));
  EXPECT_EQ(header.chunk_count, 1);
  const Recipe recipe = read_recipe(records.at(1));
  EXPECT_EQ(recipe.source, "k.cu");
  EXPECT_EQ(recipe.toolkit.version, "13.0.88");
  EXPECT_EQ(recipe.kernels.at(0).name, "_Z3putPi");
  EXPECT_EQ(recipe.kernels.at(0).instance, 2);
  EXPECT_EQ(recipe.images.at(0).assemble.value_or(Step{}).outputs, Words{"k.cubin"});
  EXPECT_THAT(recipe.images_for({{90}}), testing::ElementsAre(0));
  EXPECT_EQ(chunks_among(records).at(recipe.files.at("k.ii").at(0)).decompressed(),
            "__global__ void put(int* out) { *out = 1; }\n");

  const std::string kernels = read_file("stored/2/lazy.kernels");
  const Record stored = read_stored_units(kernels).at({recipe.digest, 0, "_Z3putPi"});
  EXPECT_EQ(stored.payload(), "a fatbin");
  EXPECT_TRUE(checked_entry<KernelHeader>(stored.bytes).gpus.has(90));
}

TEST(NeededUnits, AllImagesComeFromTheWholeFileIfOneMust) {
  const Recipe recipe = recipe_with({"cicc"});
  std::map<Unit, UnitCode> known;
  const auto first_needed = [&] {
    return needed_units(
               recipe, "k", {0, 1},
               [&](const Unit& unit) { return known.contains(unit) ? &known[unit] : nullptr; })
        .front()
        .kernel;
  };
  known[{&recipe, 0, "k"}] = {.fatbin = "code"};
  EXPECT_EQ(first_needed(), "k");
  known[{&recipe, 1, "k"}] = {.why_whole_file = "it calls printf"};
  EXPECT_EQ(first_needed(), "");
}

TEST(LikelyNext, IsTheBackwardPassWithTheSameArguments) {
  const std::vector<Recipe> recipes = {
      {.source = "scan_fwd.cu",
       .kernels = {{"_Z8scan_fwdILi64EfEvv", 1}, {"_Z8scan_fwdILi32EfEvv", 1}}},
      {.source = "scan_bwd.cu",
       .kernels = {{"_Z8scan_bwdILi32EdEvv", 2}, {"_Z8scan_bwdILi64EfEvv", 2}}},
      {.source = "norm.cpp", .kernels = {{"normalise", 3}}}};
  const auto next = likely_next(recipes, recipes[0], recipes[0].kernels[0]);
  ASSERT_EQ(next.size(), 2);
  EXPECT_EQ(next[0].kernel, &recipes[1].kernels[1]);
}

TEST(LazyHint, IsForLongBuildsThatAreBoundByKernels) {
  BuildRecord record{
      .steps = {{.tool = "cicc"}, {.tool = "host", .ended = 10, .end = StepEnd::kRan}}};
  EXPECT_THAT(lazy_hint(record, {.now = 30, .time_left = 1200}),
              testing::Optional(testing::HasSubstr("15m")));
  EXPECT_EQ(lazy_hint(record, {.now = 30, .time_left = 300}), std::nullopt);
  record.steps[0].tool = "compile";
  EXPECT_EQ(lazy_hint(record, {.now = 30, .time_left = 1200}), std::nullopt);
}

TEST(Makefiles, RemakeAnObjectThatHasARuleAndIsNeverRemoved) {
  for (const char* text :
       {"k.o: k.cu\n\tnvcc\nclean:\n\t$(RM) k.o\n", "$(DIR)/%.o : %.cu | $(DIR)\r\n",
        "OBJECTS := a.o \\\n k.o\n$(OBJECTS): %.o: %.cu\n-include $(OBJECTS:.o=.d)\n",
        ".cu.o:\n"}) {
    EXPECT_TRUE(remakes_old_output(text, "out/k.o")) << text;
  }
  for (const char* text :
       {"done: k.cu\n", "k.o:\n", "k.o: | k.cu\n", "$(shell ls): k.cu\n",
        "k.o: k.cu\ninclude more\n", "k.o: k.cu\nk.a: k.o\n\tar r $@ $^ && rm $^\n",
        "%.o: %.cu\nlib%.a: %.o\n"}) {
    EXPECT_FALSE(remakes_old_output(text, "out/k.o")) << text;
  }
}

}  // namespace
}  // namespace cubake::lazy
