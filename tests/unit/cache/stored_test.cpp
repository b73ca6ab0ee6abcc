// What earlier releases stored, in tests/stored, still opens. Those files are never made again.

#include <gmock/gmock.h>

#include <filesystem>

#include "cache/key_maker.h"
#include "cache/results.h"
#include "cache/roots.h"
#include "cache/store/folder_store.h"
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
  const StableNames names(find_roots(compile), "/work");
  const FileDigests digests(venv / "digests");
  const Settings settings{.shortcuts = false};
  const Key key = KeyMaker(settings, digests, names).of_command(compile);
  FolderStore store(venv / "cache", kGiB);
  EXPECT_FALSE(Results(store).find(key, [](std::string_view) { return std::nullopt; }).result);
  EXPECT_EQ(store.remove_damaged().entries, 0);
  EXPECT_EQ(store.count().entries, 2);
}

TEST(Stored, AHistoryOfFormat1GivesItsEstimates) {
  EXPECT_EQ(History("stored/1/history").estimate({"cicc", "/src/k.cu", "compute_90"}).duration, 42);
}

}  // namespace
}  // namespace cubake
