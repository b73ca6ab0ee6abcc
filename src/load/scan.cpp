#include "load/scan.h"

#include <cctype>

#include "support/files.h"
#include "support/units.h"

namespace cubake::load {
namespace {

constexpr Bytes kLargestScanned = 256 * kMiB;

std::string without_comments(std::string_view source) {
  std::string code;
  while (!source.empty()) {
    size_t length = 1;
    if (source.starts_with("//")) {
      length = source.find('\n');
    } else if (source.starts_with("/*")) {
      length = std::min(source.find("*/", 2), source.size()) + 2;
    } else {
      code += source.front();
    }
    source.remove_prefix(std::min(length, source.size()));
  }
  return code;
}

// Takes `word`, and the spaces around it, from the front of `text`.
bool take(std::string_view& text, std::string_view word) {
  if (!trim(text).starts_with(word)) return false;
  text = trim(trim(text).substr(word.size()));
  return true;
}

// False if no header is spelled out.
bool note_include(std::string_view text, Mentions& mentions) {
  take(text, "_next");
  take(text, "(");
  text = trim(text);
  if (!starts_with_any(text, {"<", "\""})) return false;
  const size_t end = text.find_first_of(">\"", 1);
  if (end == text.npos) return false;
  mentions.includes.push_back({std::string(text.substr(1, end - 1)), text.front() == '"'});
  return true;
}

void note_namespace(std::string_view text, Mentions& mentions) {
  take(text, "STABLE_");
  if (!take(text, "TORCH_LIBRARY")) return;
  const bool is_fragment = take(text, "_FRAGMENT");
  take(text, "_EXPAND");
  if (!take(text, "(")) return;
  const auto end = std::find_if(text.begin(), text.end(), [](unsigned char letter) {
    return std::isalnum(letter) == 0 && letter != '_';
  });
  if (end != text.begin()) mentions.namespaces.emplace(std::string(text.begin(), end), is_fragment);
}

std::string package_of(std::string_view header) {
  const std::string_view top = header.substr(0, header.find('/'));
  if (is_one_of(top, {"torch", "ATen", "c10", "caffe2", "THC"})) return "torch";
  return is_one_of(top, {"pybind11", "nanobind"}) ? std::string(top) : "";
}

}  // namespace

Mentions mentions_in(std::string_view source) {
  constexpr std::string_view kQuestion = "__has_include";
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  constexpr size_t kLongestOpening = 512;
  take(source, kByteOrderMark);
  const std::string code = without_comments(source);
  Mentions mentions;
  for (std::string_view line : split_fields(code, "\r\n")) {
    // The namespace may stand on the next line.
    note_namespace(std::string_view(code).substr(line.data() - code.data(), kLongestOpening),
                   mentions);
    if (!take(line, "#")) continue;
    if (take(line, "include") && !note_include(line, mentions))
      mentions.has_computed_include = true;
    for (size_t at = line.find(kQuestion); at != line.npos; at = line.find(kQuestion, at + 1)) {
      note_include(line.substr(at + kQuestion.size()), mentions);
    }
  }
  return mentions;
}

Scan scan(Words sources, const Words& folders) {
  Scan found;
  std::set<std::string> seen;
  while (!sources.empty()) {
    const std::string folder = real_path(folder_of(sources.back())).value_or("/");
    const std::string path = join_path(folder, base_name(sources.back()));
    sources.pop_back();
    if (!seen.insert(path).second) continue;
    Mentions mentions = mentions_in(try_read_file(path, kLargestScanned).value_or(""));
    found.namespaces.merge(mentions.namespaces);
    if (mentions.has_computed_include) found.packages.insert({"torch", "pybind11"});
    for (const Include& include : mentions.includes) {
      Words headers;
      for (const std::string& place : include.is_quoted ? Words{folder} + folders : folders) {
        const std::string header = join_path(place, include.name);
        if (is_regular_file(header)) headers.push_back(header);
      }
      const std::string package = package_of(include.name);
      if (!package.empty() && (headers.empty() || contains(headers[0], package + "/include/"))) {
        found.packages.insert(package);
      } else {
        sources.insert(sources.end(), headers.begin(), headers.end());
      }
    }
  }
  return found;
}

}  // namespace cubake::load
