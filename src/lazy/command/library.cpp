#include "lazy/command/library.h"

#include <fmt/format.h>

#include "elf/checked_bytes.h"
#include "lazy/recipe/library_file.h"

namespace cubake::lazy {

std::map<StoredUnit, Record> read_stored_units(std::string_view section) {
  std::map<StoredUnit, Record> units;
  for (const Record& record : read_records(section)) {
    const auto header = checked_entry<KernelHeader>(record.bytes);
    StoredUnit unit{
        .image = header.image,
        .kernel = std::string(checked_part(record.bytes, sizeof header, header.name_size))};
    std::ranges::copy(header.recipe, unit.recipe.bytes.begin());
    units.emplace(std::move(unit), record);
  }
  return units;
}

std::string make_stored_record(const Unit& unit, std::string_view fatbin) {
  KernelHeader header{.gpus = unit.recipe->gpus_of(unit.image),
                      .image = static_cast<std::uint32_t>(unit.image),
                      .name_size = static_cast<std::uint32_t>(unit.kernel.size())};
  std::ranges::copy(unit.recipe->digest.bytes, header.recipe);
  const std::string middle =
      std::string(bytes_of_struct(header).substr(sizeof header.record)) + unit.kernel;
  return make_record(RecordKind::kKernel, digest_of(fatbin), middle, fatbin);
}

std::string describe_counts(const CountsByGpu& counts) {
  Words parts;
  for (const auto& [gpu, count] : counts) {
    parts.push_back(fmt::format("{} for GPU {}", count, format_target_list({gpu})));
  }
  return join(parts, ", ");
}

void Library::count_stored(CountsByGpu& counts) const {
  for (const Recipe& recipe : recipes) {
    for (size_t i = 0; i < recipe.images.size(); ++i) {
      const ImageRecipe& image = recipe.images[i];
      for (const Kernel& kernel : recipe.kernels) {
        if (has_stored({&recipe, i, ""}) || has_stored({&recipe, i, kernel.name})) {
          ++counts[{.target = image.image.code, .ptx = !image.assemble}];
        }
      }
    }
  }
}

Library::Library(std::string its_path) : path(std::move(its_path)) {
  try {
    section_ = read_recipe_sections(path);
    const std::vector<Record> records = read_records(section_);
    chunks = chunks_among(records);
    for (const Record& record : records) {
      if (record.header.kind == RecordKind::kRecipe) recipes.push_back(read_recipe(record));
    }
    const std::string kernels = read_kernel_section(path);
    for (const auto& [unit, record] : read_stored_units(kernels)) stored_.insert(unit);
  } catch (const Error& error) {
    throw Error(path + " cannot be read as a library or a program: " + error.what());
  }
}

}  // namespace cubake::lazy
