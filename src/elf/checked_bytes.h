#pragma once
// Takes binary data apart. Each function throws Error instead of reading out of bounds.

#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

#include "support/error.h"

namespace cubake {

inline std::string_view checked_part(std::string_view bytes, std::uint64_t offset,
                                     std::uint64_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset) throw Error("it is cut short");
  return bytes.substr(offset, size);
}

inline size_t checked_index(std::uint64_t index, size_t count) {
  if (index >= count) throw Error("an index in it is out of range");
  return index;
}

template <typename Entry>
Entry checked_entry(std::string_view bytes, std::uint64_t offset = 0) {
  Entry entry;
  std::memcpy(&entry, checked_part(bytes, offset, sizeof entry).data(), sizeof entry);
  return entry;
}

inline std::uint32_t checked_word(std::string_view bytes, std::uint64_t offset) {
  return checked_entry<std::uint32_t>(bytes, offset);
}

/// All of `bytes` as an array.
template <typename Entry>
std::vector<Entry> checked_entries(std::string_view bytes) {
  std::vector<Entry> entries;
  for (size_t offset = 0; offset < bytes.size(); offset += sizeof(Entry)) {
    entries.push_back(checked_entry<Entry>(bytes, offset));
  }
  return entries;
}

template <typename Plain>
std::string_view bytes_of_struct(const Plain& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

}  // namespace cubake
