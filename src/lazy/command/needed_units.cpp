#include "lazy/command/needed_units.h"

#include <set>

namespace cubake::lazy {

std::vector<size_t> images_for_all(const Recipe& recipe, const std::vector<ListedTarget>& gpus) {
  std::set<size_t> images;
  for (const ListedTarget& gpu : gpus) {
    for (const size_t image : recipe.images_for(gpu)) images.insert(image);
  }
  return {images.begin(), images.end()};
}

std::vector<Unit> needed_units(const Recipe& recipe, const std::string& kernel,
                               const std::vector<size_t>& images, const FindCode& find) {
  std::vector<Unit> alone;
  std::vector<Unit> whole;
  for (const size_t image : images) {
    alone.push_back({&recipe, image, kernel});
    whole.push_back(alone.back().whole_file());
  }
  const auto is_refused = [&](const Unit& unit) {
    const UnitCode* code = find(unit);
    return code != nullptr && code->fatbin.empty();
  };
  return std::ranges::all_of(whole, find) || std::ranges::any_of(alone, is_refused) ? whole : alone;
}

}  // namespace cubake::lazy
