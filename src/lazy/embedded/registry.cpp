#include "lazy/embedded/registry.h"

#include <cstdlib>

namespace cubake::lazy {
namespace {

void insert(Table& table, Entry& entry) {
  std::size_t slot = first_slot(entry.host_address);
  while (table.slots[slot & table.mask] != nullptr) ++slot;
  __atomic_store_n(&table.slots[slot & table.mask], &entry, __ATOMIC_RELEASE);
  ++table.used;
}

Table* larger_copy_of(const Table* old) {
  const std::size_t size = old == nullptr ? 1024 : (old->mask + 1) * 4;
  auto* table = static_cast<Table*>(std::calloc(1, sizeof(Table) + size * sizeof(void*)));
  if (table == nullptr) return nullptr;
  *table = {size - 1, 0, reinterpret_cast<Entry**>(table + 1)};
  for (std::size_t slot = 0; old != nullptr && slot <= old->mask; ++slot) {
    if (old->slots[slot] != nullptr) insert(*table, *old->slots[slot]);
  }
  return table;
}

}  // namespace

bool add_entry(Entry& entry) {
  Table* table = cubake_lazy_v1_registry.table;
  if (table == nullptr || table->used * 2 > table->mask) {
    table = larger_copy_of(table);
    if (table == nullptr) return false;
    __atomic_store_n(&cubake_lazy_v1_registry.table, table, __ATOMIC_RELEASE);
  }
  insert(*table, entry);
  return true;
}

}  // namespace cubake::lazy
