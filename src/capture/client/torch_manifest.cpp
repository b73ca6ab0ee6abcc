#include "capture/client/torch_manifest.h"

#include <map>
#include <set>

#include "capture/roles.h"
#include "support/files.h"

namespace cubake {
namespace {

class TorchManifest {
 public:
  /// False if torch would not write this line.
  bool read(std::string_view line) {
    // One compile of a C++ module reads what another has written.
    if (line.ends_with('$') || contains(line, "-fmodule")) return false;
    const std::string unspaced = replace_all(line, "$ ", "\t");
    const std::vector<std::string_view> words = split_fields(unspaced, " ");
    if (words.empty()) return true;
    if (line.starts_with(' ')) return !rule_.empty() && read_binding(words, line);
    rule_ = words[0] == "rule" && words.size() == 2 ? words[1] : "";
    if (words[0] == "build") return read_edge(words);
    return !rule_.empty() || words[0] == "default" || read_variable(words, line);
  }

 private:
  using Fields = std::vector<std::string_view>;

  static std::string_view value_of(std::string_view line) {
    return trim(line.substr(line.find('=') + 1));
  }

  static bool read_variable(const Fields& words, std::string_view line) {
    if (words.size() < 2 || words[1] != "=") return false;
    if (is_one_of(words[0], {"cxx", "nvcc"})) return is_lone_compiler_call(value_of(line));
    return is_simple_shell_line(replace_all(value_of(line), "$$ORIGIN", ""));
  }

  bool read_binding(const Fields& words, std::string_view line) {
    if (words.size() < 3 || words[1] != "=") return false;
    if (words[0] != "command") return is_one_of(words[0], {"depfile", "deps"});
    compiles_[rule_] = contains(line, " -c $in -o $out");
    return is_one_of(words[2], {"$cxx", "$nvcc"}) &&
           is_simple_shell_line(replace_all(value_of(line), "$", ""));
  }

  bool read_edge(const Fields& words) {
    if (words.size() < 4 || !words[1].ends_with(':')) return false;
    const auto rule = compiles_.find(std::string(words[2]));
    if (rule == compiles_.end()) return false;
    const std::string_view output = words[1].substr(0, words[1].size() - 1);
    if (rule->second) {
      if (has_link_ || words.size() != 4 || extension_of(output) != ".o") return false;
    } else {
      const std::set<std::string> inputs(words.begin() + 3, words.end());
      if (!std::ranges::includes(inputs, outputs_)) return false;
      has_link_ = true;
    }
    outputs_.emplace(output);
    return true;
  }

  std::string rule_;                      ///< The one that is being read.
  std::map<std::string, bool> compiles_;  ///< For each rule; false for a link.
  std::set<std::string> outputs_;
  bool has_link_ = false;
};

}  // namespace

bool is_torch_manifest(std::string_view text) {
  TorchManifest manifest;
  return text.starts_with("ninja_required_version = 1.3\n") &&
         std::ranges::all_of(split(text, '\n'), [&](auto line) { return manifest.read(line); });
}

}  // namespace cubake
