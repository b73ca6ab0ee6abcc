#include "lazy/command/target_files.h"

#include <filesystem>

#include "elf/elf_file.h"
#include "support/error.h"
#include "support/installation.h"
#include "support/process.h"
#include "system/scratch.h"
#include "toolchain/ask.h"
#include "toolchain/python.h"

namespace cubake::lazy {
namespace {

// The one of the active environment, and then the one that cubake is installed for.
Words pythons_in(const Environment& given) {
  const Environment env = with_projects_python(given);
  Words pythons;
  for (const std::string& path : {program_on_path("python", env), program_on_path("python3", env),
                                  join_path(bin_folder(), "python")}) {
    if (is_executable(path)) pythons.push_back(path);
  }
  if (pythons.empty()) throw Error("wheels and packages need Python, and there is none on PATH");
  return pythons;
}

// The libraries and programs below a folder, each with a null after it. Links are not followed.
std::string list_binaries(const std::string& folder) {
  namespace fs = std::filesystem;
  std::set<std::string> paths;
  for (const fs::directory_entry& entry :
       fs::recursive_directory_iterator(folder, fs::directory_options::skip_permission_denied)) {
    const std::string path = entry.path();
    if (entry.is_symlink() || !entry.is_regular_file()) continue;
    if ((contains(base_name(path), ".so") || is_executable(path)) && starts_like_elf(path)) {
      paths.insert(path);
    }
  }
  std::string listing;
  for (const std::string& path : paths) listing += path + '\0';
  return listing;
}

}  // namespace

TargetFiles::TargetFiles(const std::string& target, Environment env)
    : env_(std::move(env)), target_(target) {
  std::string listing;
  const bool is_file = is_regular_file(target);
  const bool is_folder = !target.empty() && exists(target + "/.");
  if (is_file && to_lower(target).ends_with(".whl")) {
    python_ = pythons_in(env_).front();
    listing = run_script(
        python_,
        {"unpack", target, unpacked_.emplace(choose_scratch_parent(env_, "/var/tmp")).path()});
  } else if (is_file) {
    listing = target;
  } else if (contains(target, "/") || is_one_of(target, {"", ".", ".."})) {
    if (!is_folder) throw Error(target + (exists(target) ? " is not a file" : " does not exist"));
    listing = list_binaries(target);
  } else {
    // An installed package's libraries come first. A folder of its name may be its source.
    for (const std::string& python : pythons_in(env_)) {
      if (listing.empty()) listing = run_script(python_ = python, {"list", target});
    }
    if (is_folder && listing.find_first_not_of('\0') == listing.npos) {
      python_.clear();
      listing = list_binaries(target);
    } else if (listing.empty()) {
      throw Error(target + " is neither a file nor an installed package of " +
                  pythons_in(env_).front());
    }
  }
  add_libraries(listing);
}

TargetFiles::TargetFiles(std::string python, const std::string& package, Environment env)
    : env_(std::move(env)), target_(package), python_(std::move(python)) {
  add_libraries(run_script(python_, {"list", package}));
}

void TargetFiles::add_libraries(std::string_view listing) {
  for (const std::string_view path : split_fields(listing, std::string_view("\0", 1))) {
    if (libraries_.emplace_back(std::string(path)).recipes.empty()) libraries_.pop_back();
  }
}

std::string TargetFiles::run_script(const std::string& python, const Words& arguments) const {
  const Words argv = Words{python, helper_path("lazy/packages.py")} + arguments;
  const Outcome outcome = run_captured({python, argv, current_folder(), env_});
  if (outcome.status.ok()) return outcome.out;
  const auto lines = split_fields(outcome.err, "\n");
  throw Error(target_ + ": " + std::string(lines.empty() ? "Python failed" : lines.back()));
}

std::string TargetFiles::name_of(const Library& library) const {
  return unpacked_ ? library.path.substr(unpacked_->path().size() + 1) : library.path;
}

void TargetFiles::save() const {
  if (python_.empty()) return;
  Words arguments =
      unpacked_ ? Words{"repack", target_, unpacked_->path()} : Words{"record", target_};
  for (const Library& library : libraries_) arguments.push_back(name_of(library));
  run_script(python_, arguments);
}

}  // namespace cubake::lazy
