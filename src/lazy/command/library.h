#pragma once
// A lazy library or program, as read from its file.

#include <set>

#include "lazy/kernel/kernel_cache.h"

namespace cubake::lazy {

/// A unit's record in the section that `finish` writes.
struct StoredUnit {
  Digest recipe;
  size_t image = 0;
  std::string kernel;  ///< Empty for the whole file.

  auto operator<=>(const StoredUnit&) const = default;
};

inline StoredUnit stored_form_of(const Unit& unit) {
  return {unit.recipe->digest, unit.image, unit.kernel};
}

/// The views point into `section`. Throws Error if it is damaged.
std::map<StoredUnit, Record> read_stored_units(std::string_view section);
std::string make_stored_record(const Unit& unit, std::string_view fatbin);

/// A number of kernels for each GPU.
using CountsByGpu = std::map<ListedTarget, size_t>;
/// As "2 for GPU 8.0, 1 for GPU 9.0".
std::string describe_counts(const CountsByGpu& counts);

class Library {
 public:
  /// A file that is not lazy has no recipes. Throws Error, which names the file.
  explicit Library(std::string its_path);
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;

  bool has_stored(const Unit& unit) const { return stored_.contains(stored_form_of(unit)); }
  /// Adds the kernels that `finish` has stored.
  void count_stored(CountsByGpu& counts) const;

  const std::string path;
  std::vector<Recipe> recipes;
  Chunks chunks;

 private:
  std::string section_;  ///< The chunks point into it.
  std::set<StoredUnit> stored_;
};

}  // namespace cubake::lazy
