#include "report/header_costs.h"

#include <sys/stat.h>

#include <map>

#include "plan/line_markers.h"
#include "support/files.h"

namespace cubake {
namespace {

std::map<std::string, Bytes> bytes_by_direct_include(std::string_view text) {
  std::map<std::string, Bytes> sizes;
  LineMarker header;
  size_t depth = 0;
  for_each_line_marker(text, [&](const LineMarker& marker) {
    // clang enters <built-in> and <command line> as if they were files.
    if (marker.enters && !marker.quoted.starts_with('<') && depth++ == 0) {
      header = marker;
    } else if (marker.returns && depth > 0 && --depth == 0) {
      sizes[header.path()] += marker.line.data() - header.line.data() - header.line.size();
    }
  });
  return sizes;
}

std::vector<std::string_view> names_included_by(std::string_view text) {
  constexpr std::string_view kDirective = "#include";
  std::vector<std::string_view> names;
  for (size_t at = 0; (at = text.find(kDirective, at)) != std::string_view::npos;) {
    const bool starts_line = at == 0 || text[at - 1] == '\n';
    at += kDirective.size();
    const auto words = split_fields(text.substr(at, text.find('\n', at) - at), " \t\r<>\"");
    if (starts_line && !words.empty()) names.push_back(words[0]);
  }
  return names;
}

bool is_named_like_a_header(std::string_view path) {
  return is_one_of(extension_of(path),
                   {"", ".h", ".hh", ".hpp", ".hxx", ".cuh", ".inl", ".inc", ".tcc", ".ipp"});
}

void add_cost(const std::string& path, Bytes bytes, std::vector<HeaderCost>& costs) {
  auto cost = std::ranges::find(costs, path, &HeaderCost::path);
  if (cost == costs.end()) cost = costs.insert(cost, HeaderCost{path});
  cost->bytes += bytes;
  ++cost->files;
}

}  // namespace

void add_header_costs(std::string_view preprocessed, std::vector<HeaderCost>& costs,
                      std::string_view cwd) {
  for (const auto& [name, bytes] : bytes_by_direct_include(preprocessed)) {
    add_cost(join_path(cwd, name), bytes, costs);
  }
}

void add_header_costs(const std::string& source, const Words& opened,
                      std::vector<HeaderCost>& costs, std::string_view cwd) {
  const std::string source_text = try_read_file(join_path(cwd, source)).value_or("");
  std::vector<std::string_view> awaited = names_included_by(source_text);
  std::vector<std::pair<std::string, Bytes>> direct;
  for (const std::string& name : opened) {
    const std::string path = join_path(cwd, name);
    const auto include = std::ranges::find_if(awaited, [&](std::string_view spelled) {
      return path.ends_with("/" + std::string(spelled));
    });
    if (include != awaited.end()) {
      direct.emplace_back(path, 0);
      awaited.erase(awaited.begin(), include + 1);
    }
    struct stat info {};
    if (direct.empty() || !is_named_like_a_header(path) || ::stat(path.c_str(), &info) != 0 ||
        !S_ISREG(info.st_mode))
      continue;
    direct.back().second += info.st_size;
    if (awaited.empty()) continue;
    // A name that a header includes too is opened for that header first.
    const std::string text = try_read_file(path).value_or("");
    for (const std::string_view nested : names_included_by(text)) std::erase(awaited, nested);
  }
  for (const auto& [path, bytes] : direct) add_cost(path, bytes, costs);
}

}  // namespace cubake
