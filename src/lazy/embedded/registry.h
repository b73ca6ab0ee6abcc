#pragma once
// The kernels and variables that lazy libraries have held back from the CUDA runtime, by their host
// address. All libraries of a process share one registry, so a launch makes one look-up. Libraries
// from different releases of cubake may meet here, so these layouts change only with its name.

#include <pthread.h>

#include <cstddef>
#include <cstdint>

#include "lazy/recipe/format.h"

namespace cubake::lazy {

enum class State : std::uint8_t { kHeldBack, kLoaded, kFailed, kUnloaded };

/// It is never freed, because other threads read it without a lock.
struct Entry {
  const void* host_address;
  const void* cuda_runtime;  ///< A process may have several copies of the CUDA runtime.
  int (*load)(Entry&);       ///< In the library that owns it. Returns a CUDA error code.
  State state;
};

inline State state_of(const Entry& entry) {
  State state{};
  __atomic_load(&entry.state, &state, __ATOMIC_ACQUIRE);
  return state;
}
inline void set_state(Entry& entry, State state) {
  __atomic_store(&entry.state, &state, __ATOMIC_RELEASE);
}

/// Open addressing. A full table is replaced, and is never freed either.
struct Table {
  std::size_t mask;
  std::size_t used;
  Entry** slots;
};

struct Registry {
  pthread_mutex_t mutex;  ///< Never held while a kernel is compiled.
  Table* table;
  std::uint64_t last_message;  ///< A hash, so that one cause is reported once.
  const void* redirected_runtimes[8];
};

/// Each lazy object defines it as zeros, in the assembly of defer/embed.cpp.
// NOLINTNEXTLINE(bugprone-dynamic-static-initializers): it has no initialiser.
extern "C" __attribute__((visibility("default"))) Registry cubake_lazy_v1_registry;
static_assert(sizeof(Registry) <= kRegistryRoom);

class Lock {
 public:
  Lock() { pthread_mutex_lock(&cubake_lazy_v1_registry.mutex); }
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;
  ~Lock() { pthread_mutex_unlock(&cubake_lazy_v1_registry.mutex); }
};

inline std::size_t first_slot(const void* address) {
  return reinterpret_cast<std::uintptr_t>(address) * 0x9e3779b97f4a7c15 >> 32;
}

/// Null if the address is not that of a lazy kernel or variable.
inline Entry* find_entry(const void* host_address, const void* cuda_runtime) {
  const Table* table = __atomic_load_n(&cubake_lazy_v1_registry.table, __ATOMIC_ACQUIRE);
  if (table == nullptr) return nullptr;
  for (std::size_t slot = first_slot(host_address);; ++slot) {
    Entry* entry = __atomic_load_n(&table->slots[slot & table->mask], __ATOMIC_ACQUIRE);
    if (entry == nullptr) return nullptr;
    if (entry->host_address == host_address && entry->cuda_runtime == cuda_runtime &&
        state_of(*entry) != State::kUnloaded) {
      return entry;
    }
  }
}

/// Under the Lock. False if memory has run out.
bool add_entry(Entry& entry);

}  // namespace cubake::lazy
