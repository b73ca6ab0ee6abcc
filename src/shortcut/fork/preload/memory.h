#pragma once
// The paused tool's own memory. What differs from file to file (names, paths, the module id) is
// given to a parser as long placeholders, and each copy overwrites them wherever they are stored.

#include <cstddef>
#include <cstdint>

namespace cubake::forking {

/// Looks for each text as the end of a C string, and gives a bit for each one found. Ends the
/// process if its memory cannot be searched.
std::uint32_t search_memory(const char* const* texts, size_t count);
/// Overwrites the texts that were placeholders. No value may be longer than its placeholder.
void fill_placeholders(const char* const* values);
/// In a fork: if the heap is large and was given huge pages, takes its own copy of them.
void copy_heap_to_huge_pages();
/// The mapping of that size that is shared with other processes, or null.
void* shared_mapping(size_t size);

/// The engine then runs the step plainly.
[[noreturn]] void give_up();

}  // namespace cubake::forking
