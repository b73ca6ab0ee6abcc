#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "lazy/embedded/code.h"

namespace cubake::lazy {
namespace {

std::uintptr_t read_hexadecimal(const char*& text) {
  std::uintptr_t number = 0;
  for (; (*text >= '0' && *text <= '9') || (*text >= 'a' && *text <= 'f'); ++text) {
    number = number * 16 + (*text <= '9' ? *text - '0' : *text - 'a' + 10);
  }
  return number;
}

bool read_at(int file, std::uint64_t offset, void* into, std::uint64_t size) {
  for (auto* next = static_cast<char*>(into); size != 0;) {
    const ssize_t count = pread(file, next, size, static_cast<off_t>(offset));
    if (count <= 0) return false;
    next += count;
    offset += count;
    size -= count;
  }
  return true;
}

// Its size is 0 if the file has none.
Elf64_Shdr find_kernel_section(int file) {
  Elf64_Ehdr header{};
  Elf64_Shdr names{};
  if (!read_at(file, 0, &header, sizeof header) ||
      !read_at(file, header.e_shoff + header.e_shstrndx * sizeof names, &names, sizeof names)) {
    return {};
  }
  for (std::uint64_t index = header.e_shnum; index-- > 0;) {
    Elf64_Shdr section{};
    char name[sizeof kKernelSection];
    if (read_at(file, header.e_shoff + index * sizeof section, &section, sizeof section) &&
        read_at(file, names.sh_offset + section.sh_name, name, sizeof name) &&
        std::memcmp(name, kKernelSection, sizeof name) == 0) {
      return section;
    }
  }
  return {};
}

bool has_name(int file, std::uint64_t offset, const char* name, std::size_t size) {
  char part[256];
  for (std::size_t done = 0; done < size; done += sizeof part) {
    const std::size_t count = size - done < sizeof part ? size - done : sizeof part;
    if (!read_at(file, offset + done, part, count) || std::memcmp(part, name + done, count) != 0) {
      return false;
    }
  }
  return true;
}

// Appends the images of the fatbin at `offset` to `joined`.
bool append_images(int file, std::uint64_t offset, std::uint64_t size, char*& joined) {
  FatbinHeader total;
  if (joined != nullptr) std::memcpy(&total, joined, sizeof total);
  if (size < sizeof total) return false;
  const std::uint64_t used = sizeof total + total.size;
  total.size += size - sizeof total;
  auto* larger = static_cast<char*>(std::realloc(joined, sizeof total + total.size));
  if (larger == nullptr) return false;
  joined = larger;
  std::memcpy(joined, &total, sizeof total);
  return read_at(file, offset + sizeof total, joined + used, size - sizeof total);
}

// Null unless every GPU gets its image.
char* join_images(int file, const Elf64_Shdr& section, const RecipeHeader& recipe, const char* name,
                  const GpuSet& gpus) {
  const std::size_t name_size = std::strlen(name);
  const std::uint64_t end = section.sh_offset + section.sh_size;
  GpuSet missing = gpus;
  char* joined = nullptr;
  bool is_intact = true;
  KernelHeader found;
  for (std::uint64_t at = section.sh_offset; is_intact && at < end; at += found.record.size) {
    is_intact = read_at(file, at, &found, sizeof found) && found.record.magic == kMagic &&
                found.record.size >= sizeof found && found.record.size <= end - at &&
                found.record.payload_size <= found.record.size - sizeof found;
    if (!is_intact || found.record.version != kFormatVersion || found.name_size != name_size ||
        std::memcmp(found.recipe, recipe.record.digest, kDigestSize) != 0 ||
        found.gpus.shared_with(gpus).empty() ||
        !has_name(file, at + sizeof found, name, name_size)) {
      continue;
    }
    is_intact =
        append_images(file, at + found.record.payload_offset(), found.record.payload_size, joined);
    missing.remove(found.gpus);
  }
  if (is_intact && missing.empty()) return joined;
  std::free(joined);
  return nullptr;
}

}  // namespace

// The dynamic linker's name for the file may be relative to a folder that the program has left.
void find_own_file(char* path, std::size_t room) {
  path[0] = 0;
  std::FILE* maps = std::fopen("/proc/self/maps", "re");
  if (maps == nullptr) return;
  const auto own = reinterpret_cast<std::uintptr_t>(&find_own_file);
  char* line = nullptr;
  std::size_t capacity = 0;
  while (path[0] == 0 && getline(&line, &capacity, maps) > 0) {
    const char* next = line;
    if (own < read_hexadecimal(next) || own >= read_hexadecimal(++next)) continue;
    const char* start = std::strchr(next, '/');
    if (start == nullptr) break;
    std::size_t size = std::strcspn(start, "\n");
    // `finish` replaces the file while programs use it. The new one has the same recipes.
    constexpr char kDeleted[] = " (deleted)";
    constexpr std::size_t kLength = sizeof kDeleted - 1;
    if (size > kLength && std::memcmp(start + size - kLength, kDeleted, kLength) == 0) {
      size -= kLength;
    }
    std::snprintf(path, room, "%.*s", static_cast<int>(size), start);
  }
  std::free(line);
  std::fclose(maps);
}

Code read_stored_code(const RecipeHeader& recipe, const char* name, const GpuSet& gpus) {
  char path[PATH_MAX];
  find_own_file(path, sizeof path);
  const int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return {};
  const Elf64_Shdr section = find_kernel_section(file);
  Code code{Answer::kWholeFile, join_images(file, section, recipe, "", gpus)};
  if (code.bytes == nullptr && name[0] != 0) {
    code = {Answer::kKernel, join_images(file, section, recipe, name, gpus)};
  }
  close(file);
  return code;
}

}  // namespace cubake::lazy
