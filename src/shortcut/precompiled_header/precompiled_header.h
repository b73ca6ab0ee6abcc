#pragma once

#include <optional>

#include "shortcut/precompiled_header/pragmas.h"
#include "shortcut/precompiled_header/text_check.h"
#include "shortcut/shared_start/method.h"

namespace cubake {

/// Writing a precompiled header takes this many times as long as parsing its text.
constexpr double kPrecompilingCost = 2.6;

/// A compile's arguments, taken apart.
struct CompileLine {
  Words flags;  ///< argv[0] and all that is not below, nor `-c`, `-x` or about the depfile.
  std::string object;
};
/// Nothing unless the compiler and its flags are known to give the same object with a precompiled
/// header.
std::optional<CompileLine> read_compile_line(const Command& command, const std::string& input);

class PrecompiledHeader : public ParsedStart {
 public:
  struct Recipe {
    Words flags;
    std::string language;  ///< "c" or "c++".
    std::string_view header;
    std::string_view preprocessed;
    const TextCheck& check;  ///< Of that text, which has passed it.
  };

  /// Throws Error if the compiler fails.
  PrecompiledHeader(const Recipe& recipe, const TemporaryFolder& folder, SharingStep& current);
  ~PrecompiledHeader() override;

  /// Whether an earlier build has left it.
  static bool is_kept(const Recipe& recipe, const SharingStep& current);

  /// As messages name it.
  const std::string& path() const { return made_as_; }
  /// Throws StartMismatch if `rest` would not mean the same after the header as after its text.
  void check_rest(std::string_view rest) const;
  /// Runs the step's compiler, with the header, on `argv`. The result reads as if the header had
  /// been parsed in that run. Nothing if the compiler turned the header down.
  std::optional<StepResult> compile(const Words& argv, const SharingStep& current) const;
  /// Whether a result of `compile` has messages other than those of the header.
  bool has_more_messages(const StepResult& result) const;

 private:
  void make(const Recipe& recipe, const std::string& result, SharingStep& current);

  std::string folder_;
  std::string path_;
  std::string made_as_;  ///< Differs from `path_` if an earlier build made it.
  Words flags_to_use_;
  Pragmas pragmas_;
  TextCheck check_;
  StepResult making_;
  std::function<void()> keep_at_end_;
};

}  // namespace cubake
