// What earlier releases stored, in tests/stored, still opens. Those files are never made again.

#include <gmock/gmock.h>

#include <filesystem>

#include "cache/conditions.h"
#include "cache/key_maker.h"
#include "cache/results.h"
#include "cache/roots.h"
#include "cache/store/folder_store.h"
#include "compiler/read_compile.h"
#include "schedule/history.h"
#include "support/files.h"

namespace cubake {
namespace {

TEST(Stored, AResultOfRules1OpensAndIsNotServed) {
  const TemporaryFolder venv;
  std::filesystem::copy("stored/1/compiles-v1", venv / "cache",
                        std::filesystem::copy_options::recursive);
  make_folders(venv / "site-packages");
  for (const char* name : {"pyvenv.cfg", "cc", "site-packages/a.c", "site-packages/a.h"}) {
    write_file(venv / name, name);
  }
  const Compile compile =
      read_compile({venv / "cc", {"cc", "-O2", "-c", venv / "site-packages/a.c"}, "/", {}});
  const StableNames names(find_roots(compile, {}), "/work");
  const FileDigests digests(venv / "digests");
  const Settings settings{.shortcuts = false};
  const Key key = KeyMaker(settings, digests, names).of_command(compile);
  FolderStore store(venv / "cache", kGiB);
  EXPECT_FALSE(Results(store).find(key, [](std::string_view) { return std::nullopt; }).result);
  EXPECT_EQ(store.remove_damaged().entries, 0);
  EXPECT_EQ(store.count().entries, 2);
}

TEST(Stored, AResultOfRules2OpensAndOneOfRules3IsAHit) {
  const TemporaryFolder venv;
  std::filesystem::copy("stored/2/compiles-v1", venv / "cache",
                        std::filesystem::copy_options::recursive);
  make_folders(venv / "site-packages/torch/include");
  for (const char* name : {"pyvenv.cfg", "cc", "a.c", "site-packages/torch/include/a.h"}) {
    write_file(venv / name, name);
  }
  const std::string include = venv / "site-packages/torch/include";
  Compile compile =
      read_compile({venv / "cc", {"cc", "-I" + include, "-c", "a.c"}, venv.path(), {}});
  const StableNames names(find_roots(compile, {}), "/work");
  const FileDigests digests(venv / "digests");
  const Settings settings{.shortcuts = false};
  const Key key = KeyMaker(settings, digests, names).of_command(compile);
  FolderStore store(venv / "cache", kGiB);
  const auto find = [&] {
    Accesses accesses;
    return Results(store).find(key, [&](std::string_view recorded) {
      return Conditions(compile, digests, names).first_broken(recorded, accesses);
    });
  };
  EXPECT_FALSE(find().result);
  EXPECT_EQ(store.remove_damaged().entries, 0);
  EXPECT_EQ(store.count().entries, 2);

  // This entry shares its large part with the older one.
  std::filesystem::copy("stored/3/compiles-v1", venv / "cache",
                        std::filesystem::copy_options::recursive);
  const Result result = find().result.value();
  EXPECT_EQ(result.err, "a warning\n");
  EXPECT_THAT(result.files, testing::ElementsAre(testing::Pair("a.o", std::string(5000, 'o'))));
  write_file(include + "/a.h", "edited");
  EXPECT_THAT(find().reason, testing::EndsWith("a.h changed"));
  compile.original.env = Environment({"LEVEL=2"});
  EXPECT_EQ(find().reason, "the variable LEVEL changed");
}

TEST(Stored, AHistoryOfFormat1GivesItsEstimates) {
  EXPECT_EQ(History("stored/1/history").estimate({"cicc", "/src/k.cu", "compute_90"}).duration, 42);
}

}  // namespace
}  // namespace cubake
