#include "system/processes.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <csignal>
#include <string>

#include "support/fd.h"
#include "support/process.h"

namespace cubake {
namespace {

struct Pipe {
  Fd read;
  Fd write;
};

Pipe make_pipe() {
  int ends[2] = {-1, -1};
  EXPECT_EQ(::pipe(ends), 0);
  return {Fd(ends[0]), Fd(ends[1])};
}

// A child with `own` bytes of its own, and a grandchild that shares them. Both end with the object.
class Family {
 public:
  explicit Family(Bytes own) {
    const Pipe ready = make_pipe();
    char byte = 0;
    child = ::fork();
    if (child == 0) {
      life_.write.reset();
      const std::string memory(own, 'x');
      if (::fork() == 0) write_all(ready.write.get(), memory.substr(own - 1));
      ::_exit(static_cast<int>(::read(life_.read.get(), &byte, 1)));
    }
    EXPECT_EQ(::read(ready.read.get(), &byte, 1), 1);
  }
  ~Family() {
    life_.write.reset();
    wait_for(child);
  }

  pid_t child = 0;

 private:
  Pipe life_ = make_pipe();
};

}  // namespace

TEST(Processes, ParentsComeBeforeTheirChildren) {
  const Family family(1);
  const std::vector<pid_t> found = descendants_of(::getpid());
  ASSERT_EQ(found.size(), 2);
  EXPECT_EQ(found[0], family.child);
  EXPECT_EQ(descendants_of(family.child), std::vector{found[1]});
}

TEST(Processes, PagesThatForksShareCountOnceAndNothingAfterTheEnd) {
  pid_t child = 0;
  {
    const Family family(200 * kMiB);
    child = family.child;
    EXPECT_GT(tree_memory(child), 195 * kMiB);
    EXPECT_LT(tree_memory(child), 350 * kMiB);
  }
  EXPECT_EQ(tree_memory(child), 0);
}

}  // namespace cubake
