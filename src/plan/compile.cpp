#include "plan/compile.h"

#include "support/files.h"

namespace cubake {

void Compile::pass_through(std::string why, Handling how) {
  if (reason.empty()) reason = std::move(why);
  handling = std::max(handling, how);
}

std::string output_path_of(const Compile& compile) {
  return join_path(compile.original.cwd, compile.object.empty() ? "a.out" : compile.object);
}

bool depfile_names_object(const Compile& compile) {
  const std::string& object = compile.object;
  return compile.depfile && is_one_of(compile.depfile->target, {"", object}) &&
         !any_starts_with(compile.arguments, {"-MT", "-MQ", "--dependency-target-name"}) &&
         !object.starts_with("./") && object.find_first_of(" \t\n$#:\\") == std::string::npos;
}

bool warns_of_missing_folders(const Compile& compile) {
  return contains(join(compile.arguments, " "), "missing-include-dirs");
}

}  // namespace cubake
