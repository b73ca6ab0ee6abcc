#include "plan/plan.h"

#include <map>
#include <set>

#include "support/error.h"
#include "support/files.h"

namespace cubake {

Words writing_to(const Words& arguments, const Compile& compile, const std::string& object) {
  Words words = arguments + Words{"-o", object};
  if (!compile.depfile) return words;
  return words + Words{"-MF", std::string(without_extension(object)) + ".d"};
}

void order_by_files(std::vector<Step>& steps) {
  std::map<std::string, size_t> writer;
  std::map<std::string, std::vector<size_t>> users;
  for (size_t i = 0; i < steps.size(); ++i) {
    std::set<size_t> after;
    for (const std::string& name : steps[i].inputs) {
      if (!writer.contains(name)) throw Error("no step of nvcc's dry run writes " + name);
      after.insert(writer[name]);
    }
    for (const std::string& name : steps[i].outputs) {
      after.insert(users[name].begin(), users[name].end());
      users[name] = {i};
      writer[name] = i;
    }
    for (const std::string& name : steps[i].inputs) users[name].push_back(i);
    after.erase(i);
    steps[i].after.assign(after.begin(), after.end());
  }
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
