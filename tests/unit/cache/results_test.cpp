#include "cache/results.h"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <map>

#include "cache/conditions.h"
#include "cache/fields.h"
#include "support/error.h"
#include "support/files.h"

namespace cubake {
namespace {

struct MemoryStore : Store {
  std::optional<std::string> get(const Digest& key) override {
    return entries.contains(key) ? std::optional(entries[key]) : std::nullopt;
  }
  bool put(const Digest& key, std::string_view bytes) override {
    entries[key] = bytes;
    return true;
  }
  std::map<Digest, std::string> entries;
};

Results::Check only(const std::string& wanted) {
  return [wanted](std::string_view conditions) {
    return conditions == wanted ? std::nullopt : std::optional("not " + std::string(conditions));
  };
}

RC_GTEST_PROP(Fields, ReadAsWrittenAndRefuseAPart, (const Words& words)) {
  std::string bytes;
  for (const std::string& word : words) append_field(bytes, word);
  const auto fields = read_fields(bytes);
  RC_ASSERT(Words(fields.begin(), fields.end()) == words);
  if (!bytes.empty()) RC_ASSERT_THROWS_AS(read_fields(bytes.substr(0, bytes.size() - 1)), Error);
}

TEST(Results, KeepsTheLatestSixteenOfAKey) {
  MemoryStore store;
  Results results(store);
  for (int i = 0; i <= 16; ++i) results.keep(Key(), {.conditions = std::to_string(i), .out = "x"});
  EXPECT_EQ(results.find(Key(), only("1")).result.value().conditions, "1");
  EXPECT_EQ(results.find(Key(), only("0")).reason, "not 16");
}

TEST(Results, AnyLostPartIsAMiss) {
  MemoryStore store;
  const Result result{.err = std::string(5000, 'e'), .files = {{"a.o", std::string(5000, 'o')}}};
  Results(store).keep(Key(), result);
  EXPECT_EQ(Results(store).find(Key(), only("")).result.value().files, result.files);
  ASSERT_EQ(store.entries.size(), 3);
  for (const auto& entry : store.entries) {
    MemoryStore partial = store;
    partial.entries.erase(entry.first);
    EXPECT_FALSE(Results(partial).find(Key(), only("")).result);
  }
}

TEST(Key, NamesWhatDiffers) {
  const std::string before = Key().add_flag("-O2").add_flag("-g").add("a.c", "1").outline();
  EXPECT_EQ(Key().add_flag("-O3").add_flag("-g").add("a.c", "2").differences_from(before),
            "the flag -O3 was added; the flag -O2 was removed; a.c changed");
  EXPECT_EQ(Key().add_flag("-g").add_flag("-O2").add("a.c", "1").differences_from(before),
            "the order of the flags changed");
}

TEST(Key, ANoteNamesAFlagAndHoldsNoValue) {
  MemoryStore store;
  Results results(store);
  results.note_build("a.c", Key().add_flag("-DBY=sesame").add_flag("sesame").add("x", "sesame"),
                     "");
  EXPECT_FALSE(contains(store.entries.begin()->second, "sesame"));
  EXPECT_EQ(
      results.explain_absence("a.c", Key().add_flag("-DBY=new").add_flag("-DN=1").add("x", "")),
      "the value of -DBY changed; the flag -DN=*** was added; an argument was removed; "
      "x changed");
}

TEST(Key, ANoteWithWholeFlagsIsNotShown) {
  MemoryStore store;
  Results(store).note_build("a.c", Key(), "");
  store.entries.begin()->second = "19:4:flag10:-DX=sesame0:";
  EXPECT_EQ(Results(store).explain_absence("a.c", Key()),
            "another version of cubake built this file last");
}

TEST(Stored, ANoteOfFormat2ExplainsAMiss) {
  MemoryStore store;
  Results(store).note_build("a.c", Key(), "");
  store.entries.begin()->second = read_file("stored/2/note");
  const Key key = Key().add_flag("-O2").add_flag("-DN=2").add("a.c", "text");
  EXPECT_EQ(Results(store).explain_absence("a.c", key), "the value of -DN changed");
}

TEST(Conditions, RefuseAFileThatIsNotTheOneThatWasRead) {
  const TemporaryFolder folder;
  const Compile compile{.original = {.cwd = folder.path()}};
  const FileDigests digests(folder / "digests");
  const StableNames names({}, "/work");
  const Conditions conditions(compile, digests, names);
  write_file(folder / "a.h", "1");
  const FileIdentity opened = digests.state_of(folder / "a.h").value().identity;
  const std::int64_t later = opened.changed_ns + 10 * kNanosecondsPerSecond;
  Accesses accesses{.read = {"a.h"}, .identities = {{"a.h", opened}}};

  EXPECT_NO_THROW(conditions.record(accesses, later));
  EXPECT_THROW(conditions.record(accesses, opened.changed_ns), Error);
  write_file_atomically(folder / "a.h", "2");
  EXPECT_THROW(conditions.record(accesses, later), Error);
}

}  // namespace
}  // namespace cubake
