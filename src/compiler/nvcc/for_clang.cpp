#include "compiler/nvcc/for_clang.h"

#include "compiler/nvcc/option_table.h"
#include "support/files.h"

namespace cubake {
namespace {

// The toolkit's own folders, which nvcc takes from its profile.
Words toolkit_arguments(const Compile& compile, bool is_cuda) {
  const std::string& program = compile.original.program;
  const std::string root = folder_of(folder_of(real_path(program).value_or(program)));
  Words folders = {root + "/include"};
  for (const std::string& target : list_folder(root + "/targets")) {
    folders.push_back(root + "/targets/" + target + "/include");
  }
  Words words;
  for (const std::string& folder : folders) {
    if (!exists(folder + "/cuda_runtime.h") || folder == "/usr/include") continue;
    words = Words{"-isystem", folder};
    if (exists(folder + "/cccl")) words = words + Words{"-isystem", folder + "/cccl"};
    break;
  }
  if (!is_cuda) return words;
  return words + Words{"-xcuda",     "--cuda-path=" + root,     "--cuda-host-only",
                       "-nocudalib", "--no-cuda-version-check", "-Wno-unknown-cuda-version"};
}

}  // namespace

Words nvcc_arguments_for_clang(const Compile& compile, std::string_view source) {
  const Words& arguments = compile.arguments;
  const bool is_c = source.ends_with(".c");
  Words words{is_c ? "clang" : "clang++"};
  bool is_cuda = source.ends_with(".cu");
  std::string standard = "c++17";
  for (size_t i = 0; i < arguments.size(); ++i) {
    const NvccWord word = read_nvcc_word(arguments[i]);
    if (word.option == nullptr || (word.value_follows && ++i == arguments.size())) continue;
    const std::string_view value = word.value_follows ? arguments[i] : word.value;
    const std::string name(word.option->short_name);
    if (name == "std") standard = value;
    if (name == "x") is_cuda = value == "cu";
    if (is_one_of(name, {"D", "U", "I", "isystem", "include"})) {
      // nvcc cuts a list at its commas, unless a backslash stands before one.
      const std::string list = replace_all(value, "\\,", "\n");
      for (const std::string_view item : split_fields(list, ",")) {
        words = words + Words{'-' + name, replace_all(item, "\n", ",")};
      }
    } else if (name == "Xcompiler") {
      for (const std::string_view option : split_fields(value, ", \t'\"")) {
        if (option.size() > 2 && starts_with_any(option, {"-D", "-U", "-I/", "-mavx", "-march="})) {
          words.emplace_back(option);
        }
      }
    }
  }
  if (!is_c) words.push_back("-std=" + standard);
  return words + toolkit_arguments(compile, is_cuda);
}

}  // namespace cubake
