#include "plan/seed.h"

#include <algorithm>

#include "support/digest.h"
#include "support/files.h"
#include "system/installer_folders.h"

namespace cubake {
namespace {

bool meets_others_in_link(const Compile& compile) {
  return any_starts_with(compile.arguments, {"-rdc", "--relocatable-d", "-dc", "--device-c", "-ewp",
                                             "--extensible-whole", "-flto"});
}

}  // namespace

std::string object_name_in_seed(const Compile& compile) {
  if (!meets_others_in_link(compile)) return "";
  std::string name(base_name(compile.object));
  for (const std::string& tail :
       {compile.object, join_path(base_name(folder_of(compile.object)), name)}) {
    if (!tail.starts_with('/') && !may_be_random(tail)) return tail;
  }
  return name;
}

std::string seed_of(const Compile& compile) {
  Hasher hasher;
  hasher.add_field(base_name(compile.source)).add_field(object_name_in_seed(compile));
  const Words& words = compile.arguments;
  for (size_t i = 0; i < words.size(); ++i) {
    const bool defines = starts_with_any(words[i], {"-D", "--define-macro"}) ||
                         (i > 0 && is_one_of(words[i - 1], {"-D", "--define-macro"}));
    if (defines && !contains(words[i], "/")) hasher.add_field(words[i]);
  }
  // A recursive make can run one command in two folders. nvcc's names have the source's path.
  if (compile.compiler != Compiler::kNvcc) {
    hasher.add_field(try_read_file(join_path(compile.original.cwd, compile.source)).value_or(""));
  }
  return "0x" + hasher.finish().hex().substr(0, 7);
}

bool made_random_names(const Plan& plan) {
  for (const Step& step : plan.steps) {
    for (const std::string& name : step.outputs) {
      if (!name.ends_with(".module_id")) continue;
      // It ends with a hash and the process's id.
      const std::string id = try_read_file(join_path(step.work_folder, name)).value_or("");
      const auto parts = split(trim(id), '_');
      return parts.size() > 2 && parts.end()[-2].size() == 8 &&
             parts.end()[-2].find_first_not_of("0123456789abcdef") == std::string_view::npos &&
             parts.back().size() < 8 && parse_number<unsigned>(parts.back());
    }
  }
  return false;
}

}  // namespace cubake
