#include "shortcut/dropping/sources.h"

#include <algorithm>
#include <cstring>

#include "support/files.h"
#include "support/text.h"

namespace cubake::dropping {
namespace {

/// A library is recognised by a file that it always includes, which gives its include folder.
struct Library {
  Source source;
  std::string_view landmark;
  bool (*owns)(std::string_view relative_path);
};

bool torch_owns(std::string_view path) {
  return starts_with_any(path, {"ATen/", "c10/", "torch/", "caffe2/"});
}

bool pybind11_owns(std::string_view path) { return path.starts_with("pybind11/"); }

/// The compiler itself refers to what these few declare.
bool libstdcxx_owns(std::string_view path) {
  return !is_one_of(path, {"new", "typeinfo", "initializer_list", "compare", "source_location",
                           "exception", "cxxabi.h", "bits/exception.h", "bits/c++config.h"});
}

bool toolkit_owns(std::string_view path) {
  return starts_with_any(path, {"cuda", "cuComplex", "cublas", "cusparse", "cusolver", "curand",
                                "cooperative_groups"});
}

bool cccl_owns(std::string_view path) {
  return starts_with_any(path, {"cuda/", "cub/", "thrust/", "nv/"});
}

bool intrinsics_own(std::string_view path) { return path.ends_with("intrin.h"); }

constexpr Library kLibraries[] = {
    {Source::kTorch, kTorchLandmark, torch_owns},
    {Source::kTorch, "/pybind11/detail/common.h", pybind11_owns},
    {Source::kPlatform, "/bits/stl_algobase.h", libstdcxx_owns},
    {Source::kPlatform, "/bits/c++locale.h", libstdcxx_owns},
    {Source::kPlatform, "/cuda_runtime_api.h", toolkit_owns},
    {Source::kPlatform, "/cuda_fp16.hpp", toolkit_owns},
    {Source::kPlatform, "/cuda/std/detail/__config", cccl_owns},
    {Source::kPlatform, "/xmmintrin.h", intrinsics_own},
};

struct Installed {
  const Library* library;
  std::string_view folder;  ///< With its last slash.

  bool operator==(const Installed&) const = default;
};

std::string_view file_of(const Directive& marker) {
  const size_t open = marker.line.find('"');
  if (open == std::string_view::npos) return {};
  return marker.line.substr(open + 1, marker.line.rfind('"') - open - 1);
}

std::vector<Installed> find_libraries(const Tokens& tokens) {
  std::vector<Installed> found;
  for (const Directive& directive : tokens.directives()) {
    if (kind_of(directive) != DirectiveKind::kMarker) continue;
    const std::string_view file = file_of(directive);
    for (const Library& library : kLibraries) {
      if (!file.ends_with(library.landmark)) continue;
      const Installed place{&library, file.substr(0, file.size() - library.landmark.size() + 1)};
      if (std::find(found.begin(), found.end(), place) == found.end()) found.push_back(place);
    }
  }
  return found;
}

Source source_of(std::string_view file, const std::vector<Installed>& libraries) {
  for (const auto& [library, folder] : libraries) {
    if (file.starts_with(folder) && library->owns(file.substr(folder.size()))) {
      return library->source;
    }
  }
  return Source::kOwn;
}

}  // namespace

std::string_view torch_folder_in(std::string_view text) {
  constexpr std::string_view kEndOfPath = "/c10/macros/Macros.h\"";
  static_assert(kEndOfPath.starts_with(kTorchLandmark));
  const void* found = ::memmem(text.data(), text.size(), kEndOfPath.data(), kEndOfPath.size());
  if (found == nullptr) return {};
  text = text.substr(0, static_cast<size_t>(static_cast<const char*>(found) - text.data()));
  return text.substr(text.rfind('"') + 1);
}

DirectiveKind kind_of(const Directive& directive) {
  std::string_view line = trim(directive.line.substr(1));
  if (!line.empty() && line[0] >= '0' && line[0] <= '9') return DirectiveKind::kMarker;
  if (!line.starts_with("pragma ")) return DirectiveKind::kUnknown;
  line = trim(line.substr(line.find(' ')));
  if (starts_with_any(line, {"GCC diagnostic", "clang diagnostic", "nv_diag", "diag_",
                             "GCC visibility", "GCC push_options", "GCC pop_options", "GCC target",
                             "GCC optimize", "GCC system_header", "clang attribute", "pack"})) {
    return DirectiveKind::kStanding;
  }
  if (is_one_of(line, {"nv_exec_check_disable", "hd_warning_disable", "unroll", "nounroll"})) {
    return DirectiveKind::kBinding;
  }
  return DirectiveKind::kUnknown;
}

Sources::Sources(const Tokens& tokens, size_t own_from) : runs_{{0, Source::kOwn}} {
  const std::vector<Installed> libraries = find_libraries(tokens);
  std::string_view main_file;
  std::string_view previous;
  bool in_prelude = false;
  for (const Directive& directive : tokens.directives()) {
    const DirectiveKind kind = kind_of(directive);
    if (kind == DirectiveKind::kUnknown) barriers_.push_back(directive.next_token);
    if (kind != DirectiveKind::kMarker) continue;
    const std::string_view file = file_of(directive);
    if (file.empty() || file == previous) continue;
    if (main_file.empty()) main_file = file;
    if (file.starts_with('<') || file == main_file) in_prelude = false;
    if (directive.next_token == 0 && previous.starts_with('<') &&
        base_name(file) == "cuda_runtime.h") {
      in_prelude = true;
    }
    previous = file;

    Source source = file == main_file ? Source::kOwn : source_of(file, libraries);
    if (in_prelude) source = Source::kPrelude;
    if (directive.offset >= own_from) source = Source::kOwn;
    if (source != Source::kOwn) library_files_.insert(file);
    if (runs_.back().begin == directive.next_token) runs_.pop_back();
    if (runs_.empty() || runs_.back().source != source) {
      runs_.push_back({directive.next_token, source});
    }
  }
  for (const Run& run : runs_) {
    if (run.source == Source::kOwn) barriers_.push_back(run.begin);
  }
  std::sort(barriers_.begin(), barriers_.end());
}

Source Sources::at(Index token) const {
  const auto next = std::upper_bound(runs_.begin(), runs_.end(), token,
                                     [](Index at, const Run& run) { return at < run.begin; });
  return std::prev(next)->source;
}

bool Sources::must_keep(Range range) const {
  const auto barrier = std::lower_bound(barriers_.begin(), barriers_.end(), range.begin);
  return at(range.begin) == Source::kOwn || (barrier != barriers_.end() && *barrier < range.end);
}

}  // namespace cubake::dropping
