#include "lazy/embedded/redirect.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "lazy/embedded/cuda_runtime_calls.h"
#include "lazy/embedded/registry.h"

// Before glibc 2.34 these are in a library that the program may not be linked with.
#pragma weak dladdr1
#pragma weak dlopen

namespace cubake::lazy {
namespace {

#if defined(__x86_64__)
constexpr unsigned kCallSlot = R_X86_64_JUMP_SLOT;
constexpr unsigned kAddressSlot = R_X86_64_GLOB_DAT;
constexpr unsigned kPointer = R_X86_64_64;
#elif defined(__aarch64__)
constexpr unsigned kCallSlot = R_AARCH64_JUMP_SLOT;
constexpr unsigned kAddressSlot = R_AARCH64_GLOB_DAT;
constexpr unsigned kPointer = R_AARCH64_ABS64;
#else
constexpr unsigned kCallSlot = ~0U;  // `--lazy` defers nothing on other processors.
constexpr unsigned kAddressSlot = ~0U;
constexpr unsigned kPointer = ~0U;
#endif

using Address = ElfW(Addr);

struct Redirection {
  Address original;
  Address wrapper;
};

struct Redirections {
  Redirection items[kCallCount];
  std::size_t count;
  Address lowest;
  Address highest;
};

// -1 if the address is not in this library.
int protection_of(const dl_phdr_info& library, Address address) {
  const Address page_mask = ~(getauxval(AT_PAGESZ) - 1);
  int protection = -1;
  bool is_made_read_only = false;
  for (int i = 0; i < library.dlpi_phnum; ++i) {
    const ElfW(Phdr)& segment = library.dlpi_phdr[i];
    const Address start = library.dlpi_addr + segment.p_vaddr;
    const Address end = start + segment.p_memsz;
    if (segment.p_type == PT_GNU_RELRO) {
      is_made_read_only |= address >= (start & page_mask) && address < (end & page_mask);
    } else if (segment.p_type == PT_LOAD && address >= start && address < end) {
      protection = PROT_READ | ((segment.p_flags & PF_W) != 0 ? PROT_WRITE : 0) |
                   ((segment.p_flags & PF_X) != 0 ? PROT_EXEC : 0);
    }
  }
  return is_made_read_only ? PROT_READ : protection;
}

void overwrite(const dl_phdr_info& library, Address* place, Address value) {
  const int protection = protection_of(library, reinterpret_cast<Address>(place));
  if (protection < 0) return;
  const Address page_size = getauxval(AT_PAGESZ);
  void* page = reinterpret_cast<void*>(reinterpret_cast<Address>(place) & ~(page_size - 1));
  const bool is_writable = (protection & PROT_WRITE) != 0;
  if (!is_writable && mprotect(page, page_size, protection | PROT_WRITE) != 0) return;
  __atomic_store_n(place, value, __ATOMIC_RELEASE);
  if (!is_writable) mprotect(page, page_size, protection);
}

/// What is needed of a library's dynamic section.
struct Tables {
  Address values[DT_NUM] = {};
  std::size_t relative_count = 0;
  Address gnu_hash = 0;
};

Tables tables_of(const dl_phdr_info& library) {
  Tables tables;
  for (int i = 0; i < library.dlpi_phnum; ++i) {
    if (library.dlpi_phdr[i].p_type != PT_DYNAMIC) continue;
    for (const auto* item =
             reinterpret_cast<const ElfW(Dyn)*>(library.dlpi_addr + library.dlpi_phdr[i].p_vaddr);
         item->d_tag != DT_NULL; ++item) {
      if (item->d_tag > 0 && item->d_tag < DT_NUM) tables.values[item->d_tag] = item->d_un.d_val;
      if (item->d_tag == DT_RELACOUNT) tables.relative_count = item->d_un.d_val;
      if (item->d_tag == DT_GNU_HASH) tables.gnu_hash = item->d_un.d_val;
    }
  }
  return tables;
}

// glibc makes most of these addresses absolute, but not all.
template <typename Item>
Item* table_at(const dl_phdr_info& library, Address address) {
  return reinterpret_cast<Item*>(address < library.dlpi_addr ? address + library.dlpi_addr
                                                             : address);
}

// Only the hash tables tell. In GNU's, the last symbol ends the chain that starts last.
std::size_t count_symbols(const dl_phdr_info& library, const Tables& tables) {
  if (tables.gnu_hash == 0) {
    return tables.values[DT_HASH] != 0 ? table_at<ElfW(Word)>(library, tables.values[DT_HASH])[1]
                                       : 0;
  }
  const auto* header = table_at<const ElfW(Word)>(library, tables.gnu_hash);
  const ElfW(Word)* buckets = header + 4 + header[2] * (sizeof(Address) / sizeof(ElfW(Word)));
  const ElfW(Word)* chains = buckets + header[0];
  std::size_t last = 0;
  for (std::size_t i = 0; i < header[0]; ++i) last = buckets[i] > last ? buckets[i] : last;
  if (last < header[1]) return header[1];
  while ((chains[last - header[1]] & 1) == 0) ++last;
  return last + 1;
}

// `place` holds an address, less `base`.
void redirect(const dl_phdr_info& library, const Redirections& all, Address* place, Address base) {
  const Address target = *place + base;
  if (target < all.lowest || target > all.highest) return;
  for (std::size_t call = 0; call < all.count; ++call) {
    if (target == all.items[call].original)
      overwrite(library, place, all.items[call].wrapper - base);
  }
}

void redirect_slots(const dl_phdr_info& library, const Redirections& all, Address table,
                    std::size_t first, std::size_t bytes) {
  for (std::size_t i = first; i < bytes / sizeof(ElfW(Rela)); ++i) {
    const ElfW(Rela)& relocation = table_at<const ElfW(Rela)>(library, table)[i];
    const unsigned type = ELF64_R_TYPE(relocation.r_info);
    if (type != kCallSlot && type != kAddressSlot && type != kPointer) continue;
    auto* slot = reinterpret_cast<Address*>(library.dlpi_addr + relocation.r_offset);
    if (relocation.r_offset % sizeof *slot == 0 && !is_in_table_of_originals(slot))
      redirect(library, all, slot, 0);
  }
}

// This catches the calls that are already bound.
int redirect_bound_calls(dl_phdr_info* library, std::size_t /*size*/, void* redirections) {
  const auto& all = *static_cast<const Redirections*>(redirections);
  const Tables tables = tables_of(*library);
  redirect_slots(*library, all, tables.values[DT_JMPREL], 0, tables.values[DT_PLTRELSZ]);
  redirect_slots(*library, all, tables.values[DT_RELA], tables.relative_count,
                 tables.values[DT_RELASZ]);
  return 0;
}

// This catches those that are bound later: at a first call, by `dlopen` or by `dlsym`.
int redirect_symbols(dl_phdr_info* library, std::size_t /*size*/, void* redirections) {
  if (protection_of(*library, reinterpret_cast<Address>(this_cuda_runtime())) < 0) return 0;
  const Tables tables = tables_of(*library);
  auto* symbols = table_at<ElfW(Sym)>(*library, tables.values[DT_SYMTAB]);
  for (std::size_t i = count_symbols(*library, tables); i-- > 0;) {
    redirect(*library, *static_cast<const Redirections*>(redirections), &symbols[i].st_value,
             library->dlpi_addr);
  }
  return 1;
}

bool is_first_for_this_runtime() {
  const Lock lock;
  for (const void*& runtime : cubake_lazy_v1_registry.redirected_runtimes) {
    if (runtime == this_cuda_runtime()) return false;
    if (runtime != nullptr) continue;
    runtime = this_cuda_runtime();
    break;
  }
  return true;
}

}  // namespace

void redirect_other_callers() {
  static bool is_done = false;
  if (__atomic_exchange_n(&is_done, true, __ATOMIC_ACQ_REL)) return;
  Dl_info self{};
  link_map* own_map = nullptr;
  Dl_info runtime{};
  if (&dladdr1 == nullptr ||
      dladdr1(&is_done, &self, reinterpret_cast<void**>(&own_map), RTLD_DL_LINKMAP) == 0 ||
      dladdr1(this_cuda_runtime(), &runtime, nullptr, 0) == 0 ||
      runtime.dli_fbase == self.dli_fbase || !is_first_for_this_runtime()) {
    return;
  }
  Redirections all{.lowest = ~Address{0}};
  for (std::size_t index = 0; index < kCallCount; ++index) {
    const WrappedCall call = wrapped_call(index);
    const auto original = reinterpret_cast<Address>(call.original);
    if (original == 0) continue;
    all.items[all.count++] = {original, reinterpret_cast<Address>(call.wrapper)};
    if (original < all.lowest) all.lowest = original;
    if (original > all.highest) all.highest = original;
  }
  // From now on other libraries call into this one, so it has to stay.
  if (own_map->l_name[0] != 0) dlopen(own_map->l_name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
  dl_iterate_phdr(redirect_symbols, &all);
  dl_iterate_phdr(redirect_bound_calls, &all);
}

}  // namespace cubake::lazy
