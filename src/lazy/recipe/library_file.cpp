#include "lazy/recipe/library_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "elf/elf_file.h"
#include "lazy/recipe/records.h"
#include "support/error.h"
#include "support/fd.h"
#include "support/files.h"
#include "support/units.h"

namespace cubake::lazy {
namespace {

constexpr Bytes kLargestRead = 16 * kGiB;

Fd open_for_reading(const std::string& path) {
  if (exists(path) && !is_regular_file(path)) throw Error("it is not a regular file");
  Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) throw system_error("cannot read it");
  return file;
}

std::string sections_named(ElfFile& file, std::string_view name) {
  std::string bytes;
  for (const ElfSection& section : file.sections()) {
    if (section.name == name) bytes += file.read_section(section);
  }
  return bytes;
}

std::string read_sections(const std::string& path, std::string_view name) {
  const Fd descriptor = open_for_reading(path);
  ElfFile file(descriptor.get(), kLargestRead);
  return sections_named(file, name);
}

// Another `finish` may have replaced the file while this one waited for its lock.
Fd open_locked(const std::string& path, struct stat& info) {
  while (true) {
    Fd file = open_for_reading(path);
    ::flock(file.get(), LOCK_EX);
    struct stat current {};
    if (::fstat(file.get(), &info) != 0 || ::stat(path.c_str(), &current) != 0) {
      throw system_error("cannot read it");
    }
    if (current.st_ino == info.st_ino) return file;
  }
}

// Where an earlier call of `with_kernel_section` began to append, or else the file's end.
size_t end_of_own_content(const ElfFile& file, size_t size) {
  const auto kernels = std::ranges::find(file.sections(), kKernelSection, &ElfSection::name);
  if (kernels == file.sections().end()) return size;
  const Elf64_Shdr& names = file.section_at(file.header().e_shstrndx).header;
  const Elf64_Shdr& stored = kernels->header;
  const bool is_last = names.sh_offset == stored.sh_offset + stored.sh_size &&
                       file.header().e_shoff == padded(names.sh_offset + names.sh_size) &&
                       file.header().e_shoff + file.sections().size() * sizeof stored == size;
  return is_last ? stored.sh_offset : size;
}

// Nothing that is loaded moves. The section, the names of all sections and their table are
// appended.
std::string with_kernel_section(std::string bytes, std::string_view records) {
  ElfFile file(bytes);
  Elf64_Ehdr header = file.header();
  if (header.e_type == ET_REL) throw Error("it is an object; link it first");
  if (header.e_shnum == 0 || header.e_shnum + 1 >= SHN_LORESERVE)
    throw Error("it has too many sections");
  std::string names(file.read_section(file.section_at(header.e_shstrndx)));
  std::vector<Elf64_Shdr> table;
  for (const ElfSection& section : file.sections()) table.push_back(section.header);
  const size_t index = std::ranges::find(file.sections(), kKernelSection, &ElfSection::name) -
                       file.sections().begin();
  if (index == table.size()) {
    table.push_back({.sh_name = static_cast<Elf64_Word>(names.size()),
                     .sh_type = SHT_PROGBITS,
                     .sh_addralign = 8});
    names.append(kKernelSection, sizeof kKernelSection);
  }
  bytes.resize(padded(end_of_own_content(file, bytes.size())));
  for (const auto& [section, content] :
       {std::pair{&table[index], records}, {&table[header.e_shstrndx], names}}) {
    section->sh_offset = bytes.size();
    section->sh_size = content.size();
    bytes += content;
  }
  bytes.resize(header.e_shoff = padded(bytes.size()));
  header.e_shnum = table.size();
  for (const Elf64_Shdr& section : table) bytes += bytes_of_struct(section);
  return std::move(bytes.replace(0, sizeof header, bytes_of_struct(header)));
}

}  // namespace

std::string read_recipe_sections(const std::string& path) {
  return read_sections(path, kRecipeSection);
}

std::string read_kernel_section(const std::string& path) {
  return read_sections(path, kKernelSection);
}

void update_kernel_section(const std::string& path,
                           const std::function<std::string(std::string_view)>& update) {
  const std::string real = real_path(path).value_or(path);
  struct stat info {};
  const Fd locked = open_locked(real, info);
  std::string bytes = read_all(locked.get());
  ElfFile file(bytes);
  const std::string stored = sections_named(file, kKernelSection);
  const std::string records = update(stored);
  if (records == stored) return;
  write_file_atomically(real, with_kernel_section(std::move(bytes), records),
                        info.st_mode & ALLPERMS);
  // Only root can give a file away. Its old date tells build tools that it is not their result.
  static_cast<void>(::chown(real.c_str(), info.st_uid, info.st_gid) == 0);
  ::chmod(real.c_str(), info.st_mode & ALLPERMS);
  const timespec times[] = {info.st_atim, info.st_mtim};
  ::utimensat(AT_FDCWD, real.c_str(), times, 0);
}

}  // namespace cubake::lazy
