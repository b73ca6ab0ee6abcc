// Preloaded into a compiler, to ask for huge pages for the memory that it maps by itself: the heaps
// of gcc's garbage collector and of cicc's jemalloc, and a precompiled header. The hooks take the C
// library's names by assembler labels.

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>

namespace cubake {
namespace {

constexpr size_t kHugePage = size_t{2} << 20;
constexpr size_t kSmallestCopy = 32 * kHugePage;
constexpr int kReadWrite = PROT_READ | PROT_WRITE;
constexpr int kHeap = MAP_PRIVATE | MAP_ANONYMOUS;

char* map(void* address, size_t size, int protection, int flags, int fd, off_t offset) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<char*>(::syscall(SYS_mmap, address, size, protection, flags, fd, offset));
}

char* advised(char* start, size_t size) {
  const int error = errno;
  if (start != MAP_FAILED) ::madvise(start, size, MADV_HUGEPAGE);
  errno = error;
  return start;
}

// Older kernels do not align a mapping, and only a whole, aligned 2 MB can be a huge page.
char* map_aligned(size_t size, int flags) {
  char* const wide = map(nullptr, size + kHugePage, kReadWrite, flags, -1, 0);
  if (wide == MAP_FAILED) return map(nullptr, size, kReadWrite, flags, -1, 0);
  // The highest place, since mappings grow downward and neighbours merge.
  const size_t above = reinterpret_cast<std::uintptr_t>(wide) % kHugePage;
  char* const start = wide + kHugePage - above;
  ::munmap(wide, kHugePage - above);
  if (above != 0) ::munmap(start + size, above);
  return advised(start, size);
}

// gcc writes all over a precompiled header, and would copy it by one fault for each small page.
char* map_copy(void* address, size_t size, int fd, off_t offset) {
  char* const start = advised(map(address, size, kReadWrite, kHeap, -1, 0), size);
  size_t done = 0;
  while (start != MAP_FAILED && done < size) {
    const ssize_t got = ::pread(fd, start + done, size - done, offset + static_cast<off_t>(done));
    if (got <= 0) break;
    done += got;
  }
  if (done == size) return start;
  if (start != MAP_FAILED) ::munmap(start, size);
  return map(address, size, kReadWrite, MAP_PRIVATE, fd, offset);
}

}  // namespace

#pragma GCC visibility push(default)
void* hook_mmap(void*, size_t, int, int, int, off_t) __asm__("mmap");
void* hook_mmap64(void*, size_t, int, int, int, off_t) __asm__("mmap64")
    __attribute__((alias("mmap")));
#pragma GCC visibility pop

void* hook_mmap(void* address, size_t size, int protection, int flags, int fd, off_t offset) {
  if (protection == kReadWrite && size >= kHugePage && size + kHugePage > size) {
    if (address == nullptr && (flags & ~MAP_NORESERVE) == kHeap && size % kHugePage == 0) {
      return map_aligned(size, flags);
    }
    if (address != nullptr && flags == MAP_PRIVATE && size >= kSmallestCopy) {
      return map_copy(address, size, fd, offset);
    }
  }
  return map(address, size, protection, flags, fd, offset);
}

}  // namespace cubake
