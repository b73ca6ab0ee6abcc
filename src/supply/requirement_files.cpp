#include "supply/requirement_files.h"

#include <set>

#include "support/files.h"

namespace cubake::supply {
namespace {

constexpr Bytes kLargestList = 64 * kMiB;
constexpr size_t kMostLists = 256;

Words lists_named_by(const RunningInstaller& installer) {
  Words lists = installer.values_of({"-r", "--requirement", "--requirements", "-c", "--constraint",
                                     "--constraints", "--override", "--overrides"});
  for (const std::string& word : installer.command.argv) {
    if (word.size() > 2 && starts_with_any(word, {"-r", "-c"}) && word[2] != '=')
      lists.push_back(word.substr(2));
  }
  return lists;
}

std::string with_variables(std::string line, const Environment& env) {
  for (size_t start = 0; (start = line.find("${", start)) != std::string::npos; ++start) {
    const size_t end = line.find('}', start);
    const auto value =
        end == line.npos ? std::nullopt : env.find(line.substr(start + 2, end - start - 2));
    if (!value) continue;
    line.replace(start, end + 1 - start, *value);
    start += std::max<size_t>(value->size(), 1) - 1;
  }
  return line;
}

class ListReader {
 public:
  explicit ListReader(const Environment& env) : env_(env) {}

  void read(const std::string& name, const std::string& folder) {
    if (contains(name, "://")) return;
    const std::string path = join_path(folder, name);
    if (name == "-" || starts_with_any(name, {"/dev/", "/proc/"}) ||
        (exists(path) && !is_regular_file(path))) {
      found.has_stream = true;
      return;
    }
    if (seen_.size() == kMostLists || !seen_.insert(real_path(path).value_or(path)).second) return;
    std::string text = try_read_file(path, kLargestList).value_or("");
    for (const char* mark : {"\xef\xbb\xbf", "\r", "\\\n"}) text = replace_all(text, mark, "");
    text = replace_all(text, "\t", " ");
    for (const std::string_view line : split_fields(text, "\n")) {
      read_line(with_variables(std::string(trim(line.substr(0, line.find(" #")))), env_),
                folder_of(path));
    }
  }

  RequirementFiles found;

 private:
  void read_line(const std::string& line, const std::string& folder) {
    if (!line.starts_with('-')) {
      if (!line.empty() && line[0] != '#')
        found.requirements.push_back(line.substr(0, line.find(" --")));
      return;
    }
    const auto fields = split_fields(line);
    const Words words = Words{""} + Words(fields.begin(), fields.end());
    for (const std::string& name : lists_named_by({{.argv = words}})) read(name, folder);
    Words options = index_options_in(words);
    for (std::string& word : options) {
      if (!word.starts_with('-') && exists(join_path(folder, word))) word = join_path(folder, word);
    }
    if (!options.empty()) found.index_lines.push_back(join(options, " "));
  }

  const Environment& env_;
  std::set<std::string> seen_;
};

}  // namespace

RequirementFiles read_requirement_files(const RunningInstaller& installer) {
  const Environment& env = installer.command.env;
  Words lists = lists_named_by(installer);
  const Words operands = installer.operands();
  if (operands.size() >= 2 && operands[0] == "pip" && operands[1] == "sync") {
    lists.insert(lists.end(), operands.begin() + 2, operands.end());
    if (installer.has("-")) lists.emplace_back("-");
  }
  const std::string constraints = env.get(installer.is_uv ? "UV_CONSTRAINT" : "PIP_CONSTRAINT");
  for (const std::string_view name : split_fields(constraints)) lists.emplace_back(name);
  ListReader reader(env);
  for (const std::string& name : lists) reader.read(name, installer.folder);
  return std::move(reader.found);
}

}  // namespace cubake::supply
