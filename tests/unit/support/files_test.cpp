#include "support/files.h"

#include <gmock/gmock.h>

namespace cubake {

TEST(Files, MoveCrossesFileSystemsAndLeavesNothingBehind) {
  const TemporaryFolder memory("/dev/shm");
  const TemporaryFolder disk;
  const std::string bytes = std::string(3000000, 'x') + "end";
  write_file(memory / "from", bytes);
  write_file(disk / "to", "old");
  move_file(memory / "from", disk / "to");
  EXPECT_TRUE(read_file(disk / "to") == bytes);
  EXPECT_THAT(list_folder(memory.path()), testing::IsEmpty());
  EXPECT_THAT(list_folder(disk.path()), testing::ElementsAre("to"));
}

}  // namespace cubake
