#include "shortcut/dropping/verdicts.h"

#include <fmt/format.h>

#include "shortcut/dropping/sources.h"
#include "support/error.h"
#include "support/files.h"
#include "system/private_files.h"

namespace cubake::dropping {
namespace {

/// Real packages were built both ways with these.
constexpr std::string_view kCheckedVersions[] = {"nvcc-13.0.88-torch-2.13.0-gcc-12-cicc",
                                                 "nvcc-13.0.88-torch-2.13.0-gcc-12-cudafe++",
                                                 "nvcc-13.0.88-torch-2.13.0-gcc-12-kept-parse"};

constexpr std::string_view kSame = "same\n";
constexpr std::string_view kDifferent = "different\n";

/// The result is a number, and so safe in a file's name.
unsigned number_after(std::string_view text, std::string_view prefix) {
  const size_t at = text.find(prefix);
  if (at == std::string_view::npos) return 0;
  text.remove_prefix(at + prefix.size());
  return parse_number<unsigned>(text.substr(0, text.find_first_not_of("0123456789"))).value_or(0);
}

Words include_folders(const Command& command) {
  Words folders;
  const Words& argv = command.argv;
  for (size_t i = 1; i < argv.size(); ++i) {
    if (is_one_of(argv[i - 1], {"-I", "-isystem"})) {
      folders.push_back(join_path(command.cwd, argv[i]));
    } else if (argv[i].size() > 2 && argv[i].starts_with("-I")) {
      folders.push_back(join_path(command.cwd, argv[i].substr(2)));
    }
  }
  return folders;
}

std::optional<std::string> torch_version_header(const Command& command) {
  for (const std::string& folder : include_folders(command)) {
    if (!exists(folder + std::string(kTorchLandmark))) continue;
    for (const char* name :
         {"torch/headeronly/version.h", "torch/csrc/api/include/torch/version.h"}) {
      if (auto header = try_read_file(join_path(folder, name))) return header;
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> versions_in(const Command& preprocessor) {
  const std::optional<std::string> header = torch_version_header(preprocessor);
  if (!header) return std::nullopt;
  const std::string line = join(preprocessor.argv, " ");
  return fmt::format("nvcc-{}.{}.{}-torch-{}.{}.{}", number_after(line, "-D__CUDACC_VER_MAJOR__="),
                     number_after(line, "-D__CUDACC_VER_MINOR__="),
                     number_after(line, "-D__CUDACC_VER_BUILD__="),
                     number_after(*header, "define TORCH_VERSION_MAJOR "),
                     number_after(*header, "define TORCH_VERSION_MINOR "),
                     number_after(*header, "define TORCH_VERSION_PATCH "));
}

std::string host_compiler_in(const Command& tool) {
  constexpr unsigned kPerMajor = 10000;
  const std::string line = join(tool.argv, " ");
  const unsigned clang = number_after(line, "--clang_version=");
  return clang != 0 ? fmt::format("clang-{}", clang / kPerMajor)
                    : fmt::format("gcc-{}", number_after(line, "--gnu_version=") / kPerMajor);
}

Verdicts::Verdicts(const Settings& settings)
    : folder_(settings.cache_dir.empty() ? ""
                                         : fmt::format("{}/self-tests/dropping-v{}",
                                                       settings.cache_dir, kShortcutsVersion)) {}

Verdict Verdicts::verdict_on(const std::string& versions) {
  if (std::count(std::begin(kCheckedVersions), std::end(kCheckedVersions), versions) != 0) {
    return Verdict::kSame;
  }
  const std::scoped_lock lock(mutex_);
  const bool is_new = !verdicts_.contains(versions);
  Verdict& verdict = verdicts_[versions];
  if (is_new && !folder_.empty()) {
    const std::optional<std::string> stored = try_read_file(join_path(folder_, versions));
    if (stored == kSame) verdict = Verdict::kSame;
    if (stored == kDifferent) verdict = Verdict::kDifferent;
  }
  return verdict;
}

bool Verdicts::begin_test(const std::string& versions) {
  const std::scoped_lock lock(mutex_);
  return tested_.insert(versions).second;
}

bool Verdicts::has_begun_test(const std::string& versions) {
  const std::scoped_lock lock(mutex_);
  return tested_.contains(versions);
}

void Verdicts::end_test(const std::string& versions) {
  const std::scoped_lock lock(mutex_);
  tested_.erase(versions);
}

void Verdicts::record(const std::string& versions, Verdict verdict) {
  const std::scoped_lock lock(mutex_);

  verdicts_[versions] = verdict;
  if (folder_.empty()) return;
  try {
    make_private_folders(folder_);
    write_private_file(join_path(folder_, versions),
                       verdict == Verdict::kDifferent ? kDifferent : kSame);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the next build tests again.
  }
}

}  // namespace cubake::dropping
