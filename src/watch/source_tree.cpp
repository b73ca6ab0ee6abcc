#include "watch/source_tree.h"

#include <filesystem>

#include "support/files.h"

namespace cubake::watch {
namespace {

void scan_below(const std::string& folder, SourceTree& tree) {
  namespace fs = std::filesystem;
  constexpr size_t kMostNames = 100'000;
  std::error_code error;
  size_t count = 0;
  for (fs::recursive_directory_iterator
           entry(folder, fs::directory_options::skip_permission_denied, error),
       end;
       !error && entry != end && ++count < kMostNames; entry.increment(error)) {
    const std::string path = entry->path();
    const std::string_view name = base_name(path);
    if (name.starts_with('.') || is_one_of(name, {"site-packages", "conda-meta"})) {
      entry.disable_recursion_pending();
    } else if (is_one_of(extension_of(name), {".c", ".cc", ".cpp", ".cxx", ".cu", ".cuh", ".h",
                                              ".hh", ".hpp", ".hxx", ".inc", ".inl"})) {
      tree.sources.push_back(path);
    } else {
      tree.has_objects |= name.ends_with(".o");
    }
  }
}

}  // namespace

SourceTree scan_source_tree(const std::string& folder) {
  constexpr std::string_view kSourceFolder = "CMAKE_HOME_DIRECTORY:INTERNAL=";
  SourceTree tree;
  scan_below(folder, tree);
  const std::string cache = try_read_file(join_path(folder, "CMakeCache.txt")).value_or("");
  for (const std::string_view line : split(cache, '\n')) {
    if (line.starts_with(kSourceFolder))
      scan_below(std::string(line.substr(kSourceFolder.size())), tree);
  }
  return tree;
}

}  // namespace cubake::watch
