#include "shortcut/shared_start/opening.h"

#include "shortcut/shared_start/source_compile.h"
#include "system/installer_folders.h"

namespace cubake {

std::string name_of_opening(const Step& step, const Preamble& preamble, size_t count) {
  if (count == 0 || library_length(preamble, count) != count) return "";
  const std::string lines = header_of(without_macro_headers(preamble), count, "");
  return Hasher().add_field(name_of(step.kind)).add_field(lines).finish().hex();
}

std::vector<size_t> kept_openings(const Step& step, const Preamble& preamble,
                                  const KeptHeaders& kept) {
  const Words names = kept.openings();
  std::vector<size_t> lengths;
  for (size_t count = preamble.size(); count > 0 && !names.empty(); --count) {
    const std::string name = name_of_opening(step, preamble, count);
    if (!name.empty() && has_word(names, name)) lengths.push_back(count);
  }
  return lengths;
}

std::string large_opening(const Step& step, const Preamble& preamble) {
  Words folders = include_folders_of(step);
  std::erase_if(folders, [&](const std::string& folder) {
    return lies_in(is_unpacked_package, join_path(step.command.cwd, folder));
  });
  const Preamble items = without_macro_headers(preamble);
  for (size_t count = library_length(preamble, preamble.size()); count > 0; --count) {
    if (includes_at_least(kSmallestStart, {{.text = items[count - 1].text}}, 1, folders, "/"))
      return header_of(items, count, "");
  }
  return "";
}

}  // namespace cubake
