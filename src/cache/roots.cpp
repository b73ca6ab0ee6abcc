#include "cache/roots.h"

#include <algorithm>
#include <cctype>

#include "cache/checkouts.h"
#include "cache/input_record.h"
#include "support/files.h"
#include "system/installer_folders.h"

namespace cubake {
namespace {

// The folder of torch's, pybind11's, CUTLASS's or the toolkit's wheel that `path` lies in, or
// nothing. Both are relative to site-packages.
std::string library_holding(std::string_view path) {
  for (const char* library : {"/torch/include", "/pybind11/include", "/cutlass_library/source"}) {
    if (is_inside(path, library)) return library;
  }
  const std::vector<std::string_view> names = split_fields(path, "/");
  const bool is_toolkit = names.size() > 1 && names[0] == "nvidia" &&
                          starts_with_any(names[1], {"cu1", "cuda_", "cublas", "cudnn", "cufft",
                                                     "curand", "cusolver", "cusparse", "nccl"});
  return is_toolkit ? "/nvidia/" + std::string(names[1]) : "";
}

bool is_environment(const std::string& folder) {
  return is_overlay(folder) || exists(folder + "/pyvenv.cfg") || exists(folder + "/conda-meta");
}

class RootFinder {
 public:
  void look_along(std::string_view path) {
    if (!path.starts_with('/')) return;
    std::optional<RootKind> environment;
    bool in_package = false;
    std::string folder;
    for (const std::string_view name : split(path.substr(1), '/')) {
      folder.append("/").append(name);
      if (is_one_of(name, {"", ".", ".."}) || !can_have_stable_name(name)) return;
      if (environment && is_one_of(name, {"site-packages", "dist-packages"})) {
        // Apart from its environment, since an isolated build takes the two from different places.
        const Root packages = add(folder, "site-packages", *environment);
        const std::string library = library_holding(path.substr(folder.size()));
        if (!library.empty()) add_library(packages, library);
        return;
      }
      if (!in_package && is_unpacked_package(folder)) {
        in_package = true;
        add(folder, "package", RootKind::kTemporary);
      } else if (is_temporary_build(folder)) {
        add(folder, "build-temp", RootKind::kTemporary);
      } else if (is_environment(folder)) {
        const bool is_deleted = in_package || is_temporary_environment(folder);
        environment = is_deleted ? RootKind::kTemporary : RootKind::kEnvironment;
        if (is_overlay(folder)) continue;
        if (contains(path.substr(folder.size()), "-packages") && !exists(folder + "/conda-meta")) {
          lenders_.push_back({folder, "", *environment});
        } else {
          add_conda_libraries(add(folder, "venv", *environment));
        }
      }
    }
  }

  // uv builds in a venv of its own and pip in the user's, and both may take torch from the user's.
  // So a venv that only lends its packages gets a name only if the command has no other.
  void add_lending_environments() {
    const std::string name = std::string(kStablePrefix) + "venv";
    if (std::ranges::count(roots_, name, &Root::stable) != 0) return;
    for (const Root& lender : lenders_) add(lender.real, "venv", lender.kind);
  }

  void add_own(const std::string& folder, std::string_view name, RootKind kind) {
    if (!folder.empty() && folder != "/" && can_have_stable_name(folder)) add(folder, name, kind);
  }

  bool holds(const std::string& path) const {
    return std::ranges::any_of(roots_,
                               [&](const Root& root) { return is_inside(path, root.real); });
  }

  std::vector<Root> take() { return std::move(roots_); }

 private:
  Root add(const std::string& folder, std::string_view name, RootKind kind) {
    std::string stable = std::string(kStablePrefix).append(name);
    int of_this_name = 0;
    for (const Root& root : roots_) {
      if (root.real == folder) return root;
      of_this_name += root.kind != RootKind::kLibrary && root.stable.starts_with(stable) ? 1 : 0;
    }
    if (of_this_name > 0) stable += "-" + std::to_string(of_this_name + 1);
    return roots_.emplace_back(Root{folder, stable, kind});
  }

  void add_library(const Root& parent, const std::string& below) {
    const Root library{parent.real + below, parent.stable + below, RootKind::kLibrary};
    if (std::ranges::find(roots_, library.real, &Root::real) == roots_.end()) {
      roots_.push_back(library);
    }
  }

  // Python's headers, the toolkit and the standard libraries. The compilers find the last two from
  // their own folder, so the command does not name them.
  void add_conda_libraries(const Root& environment) {
    if (!exists(environment.real + "/conda-meta")) return;
    Words folders = {"/targets", "/lib/gcc", "/libexec/gcc"};
    for (const std::string& name : list_folder(environment.real)) {
      if (name.ends_with("-conda-linux-gnu")) folders.push_back('/' + name);
    }
    for (const std::string& folder : folders) {
      add_library(environment, folder);
      add_library(environment, "/bin/.." + folder);
    }
    for (const std::string& name : list_folder(environment.real + "/include")) {
      if (name.starts_with("python3.")) add_library(environment, "/include/" + name);
    }
  }

  std::vector<Root> roots_;
  std::vector<Root> lenders_;
};

}  // namespace

// Other characters are escaped in depfiles and line markers, or end a value in a compiler's option.
bool can_have_stable_name(std::string_view path) {
  return std::all_of(path.begin(), path.end(), [](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
           contains("/._-+@~", {&letter, 1});
  });
}

std::vector<Root> find_roots(const Compile& compile, const Settings& settings) {
  if (settings.exact_paths || !compile.unread_files.empty()) return {};
  const Command& command = compile.original;
  // cicc opens the sources by the names in its input.
  if (std::ranges::any_of(compile.arguments, [](const std::string& word) {
        return is_one_of(word, {"-src-in-ptx", "--source-in-ptx"});
      })) {
    return {};
  }
  RootFinder finder;
  for (const std::string_view word : compile.arguments) {
    const size_t start = start_of_search_path(word);
    if (start != std::string_view::npos) finder.look_along(word.substr(start));
  }
  finder.look_along(command.cwd);
  finder.look_along(command.program);
  finder.look_along(compile.object);
  for (const char* variable : {"CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"}) {
    const std::string folders = command.env.get(variable);
    for (const std::string_view folder : split(folders, ':')) finder.look_along(folder);
  }
  finder.add_lending_environments();
  // `cubake.load` links objects from a folder with a random name.
  if (compile.links) {
    finder.add_own(command.env.get(kInputRecordsVariable), "objects", RootKind::kTemporary);
  }
  if (!settings.base_dir.empty()) {
    // Commands spell it as the user does, and the current folder has no links.
    finder.add_own(real_path(settings.base_dir).value_or(""), "base", RootKind::kBase);
    finder.add_own(settings.base_dir, "base", RootKind::kBase);
  }
  if (!finder.holds(join_path(command.cwd, compile.source))) {
    finder.add_own(portable_checkout_of(compile), "checkout", RootKind::kCheckout);
  }
  return finder.take();
}

}  // namespace cubake
