#include "plan/plan.h"

#include "support/error.h"
#include "support/files.h"

namespace cubake {

Words writing_to(const Words& arguments, const Compile& compile, const std::string& object) {
  Words words = arguments + Words{"-o", object};
  if (!compile.depfile) return words;
  return words + Words{"-MF", std::string(without_extension(object)) + ".d"};
}

void refuse_use_of_staged_name(const std::string& work_folder) {
  const std::string_view stem = without_extension(kStagedObject);
  for (const std::string& name : list_folder(work_folder)) {
    if (name.starts_with(stem) && name != kStagedObject && name != kStagedDepfile) {
      throw Error("it writes another file beside its object");
    }
  }
  const std::string object = try_read_file(join_path(work_folder, kStagedObject)).value_or("");
  if (contains(object, join_path(work_folder, stem))) throw Error("it records its output's name");
}

}  // namespace cubake
