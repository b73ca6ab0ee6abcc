#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <sstream>

#include "cache/archive_format.h"
#include "support/error.h"
#include "support/text.h"

namespace cubake {
namespace {

std::string archive_of(const std::vector<ArchiveMember>& members) {
  std::ostringstream out;
  ArchiveWriter writer(out);
  for (const ArchiveMember& member : members) writer.add(member);
  writer.finish();
  return out.str();
}

Words contents_of(const std::string& archive) {
  std::istringstream in(archive);
  Words contents;
  read_archive(in, [&](const ArchiveMember& member) { contents.push_back(member.bytes); });
  return contents;
}

RC_GTEST_PROP(Archive, ReadsAsWrittenAndRefusesAnyChange, (const Words& contents)) {
  std::vector<ArchiveMember> members;
  for (const std::string& bytes : contents)
    members.push_back({.name = std::string(32, 'k'), .bytes = bytes});
  std::string archive = archive_of(members);
  RC_ASSERT(contents_of(archive) == contents);
  const size_t at = *rc::gen::inRange<size_t>(0, archive.size());
  RC_ASSERT_THROWS_AS(contents_of(archive.substr(0, at)), Error);
  archive[at] ^= *rc::gen::nonZero<char>();
  RC_ASSERT_THROWS_AS(contents_of(archive), Error);
}

TEST(Archive, HasNoFileOutsideTheLibraries) {
  const std::string folder = "m-" + std::string(24, 'a');
  const auto read = [](const std::string& name) {
    return contents_of(archive_of({{ArchiveMember::Kind::kLibraryFile, name, "x"}}));
  };
  EXPECT_EQ(read(folder + "/a.so"), Words{"x"});
  for (const std::string& name :
       Words{"../a.so", "/" + folder + "/a.so", folder + "/../a.so", folder + "/..",
             folder + "/a.stamp", folder + std::string("/a\0.so", 6)}) {
    EXPECT_THROW(read(name), Error) << name;
  }
}

}  // namespace
}  // namespace cubake
