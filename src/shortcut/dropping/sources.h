#pragma once
// Whose header each token comes from, and what the pragmas around it mean.

#include <cstdint>
#include <set>
#include <string_view>
#include <vector>

#include "shortcut/dropping/tokens.h"

namespace cubake::dropping {

enum class Source : std::uint8_t {
  kOwn,       ///< Anything that is not known to be one of the below. It is never changed.
  kTorch,     ///< torch and pybind11.
  kPlatform,  ///< libstdc++, the CUDA toolkit and the compiler's intrinsics.
  kPrelude,   ///< What nvcc puts before every file. Its tools rely on it, so it is never changed.
};

/// Every one of torch's headers that matters includes this one.
constexpr std::string_view kTorchLandmark = "/c10/macros/Macros.h";

/// torch's include folder, as the line markers of `text` spell it; empty if they do not. Quick.
std::string_view torch_folder_in(std::string_view text);

class Sources {
 public:
  /// All that follows the offset `own_from` counts as the user's.
  explicit Sources(const Tokens& tokens, size_t own_from = std::string_view::npos);

  /// As line markers name them. Those of the prelude are among them.
  const std::set<std::string_view>& library_files() const { return library_files_; }

  Source at(Index token) const;
  /// Some token of `range` is the user's, or follows a pragma that is not understood.
  bool must_keep(Range range) const;

 private:
  struct Run {
    Index begin;
    Source source;
  };

  std::vector<Run> runs_;
  std::vector<Index> barriers_;
  std::set<std::string_view> library_files_;
};

enum class DirectiveKind : std::uint8_t {
  kMarker,
  kStanding,  ///< It sets a state, wherever it stands.
  kBinding,   ///< It belongs to the declaration or statement after it.
  kUnknown,
};
DirectiveKind kind_of(const Directive& directive);

}  // namespace cubake::dropping
