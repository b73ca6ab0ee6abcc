#include "shortcut/fork/preload/memory.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>

#include "shortcut/fork/protocol.h"

namespace cubake::forking {
namespace {

struct Mapping {
  char* begin;
  char* end;
  bool shared;
  bool is_heap;
};

struct Copy {
  char* start;
  size_t placeholder;
};

constexpr size_t kMostCopies = 4096;
Copy copies[kMostCopies];
size_t copy_count = 0;
char memory_map[size_t{1} << 20];

void read_memory_map() {
  const auto file = static_cast<int>(::syscall(SYS_openat, AT_FDCWD, "/proc/self/maps", O_RDONLY));
  size_t size = 0;
  ssize_t got = 0;
  while ((got = ::read(file, memory_map + size, sizeof memory_map - 1 - size)) > 0) size += got;
  if (got < 0 || size == sizeof memory_map - 1) give_up();
  ::close(file);
}

char* read_address(char*& text) {
  return reinterpret_cast<char*>(std::strtoull(text, &text, 16));  // NOLINT(*-no-int-to-ptr)
}

// Each line starts like "55d0c0a00000-55d0c0a21000 rw-p".
template <typename Visit>
void for_each_writable_mapping(Visit visit) {
  for (char* line = memory_map; *line != '\0'; line = std::strchr(line, '\n') + 1) {
    char* begin = read_address(line);
    char* end = read_address(++line);
    const bool is_heap = std::strncmp(std::strchr(line, '\n') - 7, " [heap]", 7) == 0;
    if (std::strncmp(line, " rw", 3) == 0) visit(Mapping{begin, end, line[4] == 's', is_heap});
  }
}

char* find(char* begin, const char* end, const char* text, size_t size) {
  return static_cast<char*>(::memmem(begin, end - begin, text, size));
}

bool holds_other_than(const Mapping& mapping, const char* text) {
  const size_t size = std::strlen(text) + 1;
  char* found = find(mapping.begin, mapping.end, text, size);
  return found != nullptr && (found != text || find(found + 1, mapping.end, text, size) != nullptr);
}

// Only a placeholder that ends its string can take a shorter value. Any other is left as it is, and
// the engine finds it if it reaches an output. One pass serves all, as memory may be gigabytes.
void note_placeholders(const Mapping& mapping, const char* const* texts, size_t count) {
  for (char* mark = mapping.begin;
       (mark = find(mark, mapping.end, kMark, std::strlen(kMark))) != nullptr; ++mark) {
    for (size_t i = 0; i < count; ++i) {
      const char* own_mark = std::strstr(texts[i], kMark);
      if (own_mark == nullptr) continue;
      const ptrdiff_t before = own_mark - texts[i];
      const auto after = static_cast<ptrdiff_t>(std::strlen(own_mark) + 1);
      if (mark - mapping.begin < before || mapping.end - mark < after) continue;
      if (std::memcmp(mark - before, texts[i], before + after) != 0) continue;
      if (copy_count == kMostCopies) give_up();
      copies[copy_count++] = {mark - before, i};
    }
  }
}

// The last setting wins.
bool malloc_wants_huge_pages() {
  constexpr char kName[] = "glibc.malloc.hugetlb=";
  bool wants = false;
  const char* at = std::getenv("GLIBC_TUNABLES");
  while (at != nullptr && (at = std::strstr(at, kName)) != nullptr) {
    at += sizeof kName - 1;
    wants = *at == '1';
  }
  return wants;
}

}  // namespace

std::uint32_t search_memory(const char* const* texts, size_t count) {
  read_memory_map();
  std::uint32_t found = 0;
  for_each_writable_mapping([&](const Mapping& mapping) {
    if (mapping.shared) return;
    // The loader saves vector registers there, and they may hold the text that is searched for.
    const char* const frame = static_cast<char*>(__builtin_frame_address(0));
    const bool is_stack = mapping.begin <= frame && frame < mapping.end;
    bool has_placeholders = false;
    for (size_t i = 0; i < count; ++i) {
      if (std::strstr(texts[i], kMark) != nullptr) {
        has_placeholders = true;
      } else if (!is_stack && holds_other_than(mapping, texts[i])) {
        found |= 1U << i;
      }
    }
    if (has_placeholders) note_placeholders(mapping, texts, count);
  });
  return found;
}

void fill_placeholders(const char* const* values) {
  for (size_t i = 0; i < copy_count; ++i) {
    const char* value = values[copies[i].placeholder];
    std::memcpy(copies[i].start, value, std::strlen(value) + 1);
  }
}

// The first write splits a shared huge page for good, and cudafe++ then writes to most of its heap.
void copy_heap_to_huge_pages() {
  constexpr size_t kHugePage = size_t{2} << 20;
  constexpr ptrdiff_t kSmallestHeap = 128 * kHugePage;
  constexpr int kCollapse = 25;  // MADV_COLLAPSE, since Linux 6.1.
  if (!malloc_wants_huge_pages()) return;
  for_each_writable_mapping([&](const Mapping& mapping) {
    if (!mapping.is_heap || mapping.end - mapping.begin < kSmallestHeap) return;
    char* page = mapping.end - reinterpret_cast<std::uintptr_t>(mapping.end) % kHugePage;
    while ((page -= kHugePage) >= mapping.begin) {
      volatile char* const byte = page;
      *byte = *byte;
      if (::madvise(page, kHugePage, kCollapse) != 0) return;
    }
  });
}

void* shared_mapping(size_t size) {
  void* found = nullptr;
  for_each_writable_mapping([&](const Mapping& mapping) {
    if (mapping.shared && mapping.end == mapping.begin + size) found = mapping.begin;
  });
  return found;
}

void give_up() { ::_exit(EXIT_FAILURE); }

}  // namespace cubake::forking
