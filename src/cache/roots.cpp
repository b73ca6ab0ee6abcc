#include "cache/roots.h"

#include <algorithm>
#include <cctype>

#include "support/files.h"
#include "system/installer_folders.h"

namespace cubake {
namespace {

bool is_environment(const std::string& folder) {
  return is_overlay(folder) || exists(folder + "/pyvenv.cfg") || exists(folder + "/conda-meta");
}

// Other characters are escaped in depfiles and line markers, or end a value in a compiler's option.
bool needs_no_escapes(std::string_view path) {
  return std::all_of(path.begin(), path.end(), [](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
           contains("/._-+@~", {&letter, 1});
  });
}

class RootFinder {
 public:
  explicit RootFinder(std::string source) : source_(std::move(source)) {}

  void look_along(std::string_view path) {
    if (!path.starts_with('/')) return;
    bool in_environment = false;
    bool in_package = false;
    std::string folder;
    for (const std::string_view name : split(path.substr(1), '/')) {
      folder.append("/").append(name);
      if (is_one_of(name, {"", ".", ".."}) || !needs_no_escapes(name)) return;
      if (in_environment && is_one_of(name, {"site-packages", "dist-packages"})) {
        // Apart from its environment, since an isolated build takes the two from different places.
        return add(folder, "site-packages");
      }
      if (!in_package && is_unpacked_package(folder)) {
        in_package = true;
        add(folder, "package");
      } else if (is_temporary_build(folder)) {
        add(folder, "build-temp");
      } else if (is_environment(folder)) {
        in_environment = true;
        if (!holds_checkout(folder) && !is_overlay(folder)) add(folder, "venv");
      }
    }
  }

  std::vector<Root> take() { return std::move(roots_); }

 private:
  bool holds_checkout(const std::string& environment) const {
    return is_inside(source_, environment) &&
           !contains_any(source_, {"/site-packages/", "/dist-packages/"});
  }

  void add(const std::string& folder, std::string_view kind) {
    std::string stable = std::string(kStablePrefix).append(kind);
    int of_this_kind = 0;
    for (const Root& root : roots_) {
      if (root.real == folder) return;
      of_this_kind += root.stable.starts_with(stable) ? 1 : 0;
    }
    if (of_this_kind > 0) stable += "-" + std::to_string(of_this_kind + 1);
    roots_.push_back({folder, stable});
  }

  std::string source_;
  std::vector<Root> roots_;
};

}  // namespace

std::vector<Root> find_roots(const Compile& compile) {
  const Command& command = compile.original;
  // cicc opens the sources by the names in its input.
  if (std::ranges::any_of(compile.arguments, [](const std::string& word) {
        return is_one_of(word, {"-src-in-ptx", "--source-in-ptx"});
      })) {
    return {};
  }
  RootFinder finder(join_path(command.cwd, compile.source));
  for (const std::string_view word : compile.arguments) {
    const size_t start = start_of_search_path(word);
    if (start != std::string_view::npos) finder.look_along(word.substr(start));
  }
  finder.look_along(command.cwd);
  finder.look_along(command.program);
  for (const char* variable : {"CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"}) {
    const std::string folders = command.env.get(variable);
    for (const std::string_view folder : split(folders, ':')) finder.look_along(folder);
  }
  return finder.take();
}

}  // namespace cubake
