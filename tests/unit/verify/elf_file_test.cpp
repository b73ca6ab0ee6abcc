#include "elf/elf_file.h"

#include <fcntl.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "support/error.h"
#include "support/fd.h"
#include "support/files.h"

namespace cubake {

TEST(ElfFile, FindsSymbolsWithoutReadingTheWholeFile) {
  const Fd program(::open("/proc/self/exe", O_RDONLY | O_CLOEXEC));
  const std::string bytes = read_file("/proc/self/exe");
  ElfFile in_memory(bytes);
  ElfFile on_disk(program.get(), bytes.size() / 2);
  for (ElfFile* file : {&in_memory, &on_disk}) {
    const ElfSection* table = file->find_section(SHT_DYNSYM);
    ASSERT_NE(table, nullptr);
    EXPECT_EQ(table->name, ".dynsym");
    EXPECT_EQ(std::ranges::count(file->read_symbols(*table), "__libc_start_main", &ElfSymbol::name),
              1);
  }
  EXPECT_THROW(on_disk.read(0, bytes.size() / 2), Error);
  EXPECT_THROW(on_disk.read(bytes.size() - 1, 2), Error);
}

}  // namespace cubake
