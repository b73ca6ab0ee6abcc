#include "cache/program_search.h"

#include "support/files.h"

namespace cubake {

Accesses accesses_of_search(const Compile& compile, const Step& step, const Words& programs) {
  Accesses accesses;
  const std::string path = step.command.env.get("PATH");
  const size_t own_size =
      path.size() - std::min(path.size(), compile.original.env.get("PATH").size());
  for (const std::string_view folder :
       split_fields(std::string_view(path).substr(0, own_size), ":")) {
    for (const std::string& program : programs) {
      const std::string rival = join_path(folder, base_name(program));
      if (!exists(rival)) accesses.absent.push_back(rival);
    }
  }
  return accesses;
}

}  // namespace cubake
