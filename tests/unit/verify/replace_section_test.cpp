#include "elf/replace_section.h"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "elf/elf_file.h"
#include "gpu/kernel_resources.h"
#include "support/error.h"
#include "support/files.h"
#include "support/process.h"

namespace cubake {
namespace {

std::string object_with_data_of(size_t size) {
  const TemporaryFolder folder;
  write_file(folder / "a.s", fmt::format(R"(.section .changed, "a"
.balign 8
data: .fill {}, 1, 7
.section .wide, "aw"
.balign 64
.quad data
.section .blank, "aw", @nobits
.balign 32
.zero 100
.section .odd, "a"
.byte 1, 2, 3
)",
                                         size));
  const Environment env = Environment::current();
  run_captured({find_program("as", env.get("PATH"), "/").value(),
                {"as", "a.s", "-o", "a.o"},
                folder.path(),
                env});
  return read_file(folder / "a.o");
}

size_t index_of_changed(std::string_view object) {
  const ElfFile file(object);
  return std::ranges::find(file.sections(), ".changed", &ElfSection::name) -
         file.sections().begin();
}

TEST(ReplaceSection, GivesTheAssemblersOwnBytes) {
  const std::string small = object_with_data_of(8);
  for (const size_t size : {8, 16, 24, 64, 1000, 4104}) {
    EXPECT_EQ(with_section_replaced(small, index_of_changed(small), std::string(size, 7)),
              object_with_data_of(size))
        << size;
  }
}

TEST(ReplaceSection, DamagedObjectsAreReadOrRefused) {
  const std::string whole = object_with_data_of(8);
  const size_t index = index_of_changed(whole);
  EXPECT_TRUE(rc::check([&](char byte) {
    std::string object = whole;
    object[*rc::gen::resize(100, rc::gen::inRange<size_t>(0, object.size()))] = byte;
    try {
      RC_ASSERT(read_kernel_resources(object, "sm_90").size() <= 1U);
      RC_ASSERT(contains(with_section_replaced(object, index, "other bytes"), "other bytes"));
    } catch (const Error&) {
      RC_SUCCEED("refused");
    }
  }));
}

}  // namespace
}  // namespace cubake
