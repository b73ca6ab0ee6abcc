#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "plan/compile.h"

namespace cubake {

/// Every stable name starts with this.
constexpr std::string_view kStablePrefix = "/__cubake__/";

/// The stable name of a work folder. It also stands in where there is none.
constexpr const char* kStableWorkFolder = "/__cubake__/work";

enum class RootKind : std::uint8_t {
  kTemporary,    ///< An installer deletes it.
  kLibrary,      ///< It holds the headers of a library that cubake is verified with.
  kEnvironment,  ///< It stays, so objects get its real path. Only the cache uses its stable name.
  kCheckout,     ///< The same, but an object that is free of its path serves other checkouts too.
  kBase,         ///< The user's `--base-dir`. Objects get paths relative to it.
};

/// A folder whose real name differs from build to build.
struct Root {
  std::string real;
  std::string stable;
  RootKind kind = RootKind::kTemporary;

  /// Whether it holds the user's own sources.
  bool is_users() const { return kind == RootKind::kCheckout || kind == RootKind::kBase; }
  bool stays_real() const { return kind == RootKind::kEnvironment || kind == RootKind::kCheckout; }
};

/// Translates between one command's real paths and their stable names.
class StableNames {
 public:
  /// The work folder always has a stable name, beside `roots`.
  StableNames(std::vector<Root> roots, const std::string& work_folder);

  /// Without the work folder; the longest first.
  const std::vector<Root>& roots() const { return roots_; }
  const Root& work() const { return work_; }

  /// The innermost of `roots` that holds the path, or null.
  const Root* root_of(std::string_view path) const;

  /// Null if there is none of that kind.
  const Root* checkout() const;

  /// The name that a result gets for the path, as in `__FILE__`.
  std::string embedded_path(std::string_view path) const;
  /// The same for a key, in debug information. There, the user's own options hide a checkout.
  std::string recorded_path(std::string_view path) const;
  /// The name that keys and conditions get for it.
  std::string stable_path(std::string_view path) const;
  std::string real_path(std::string_view path) const;
  /// For messages and depfiles, which have paths anywhere.
  std::string stable_text(std::string_view text) const;
  std::string real_text(std::string_view text) const;
  /// Changes only the paths that tell a tool where to look, never one that could end up in the
  /// code, such as the value of a macro.
  std::string stable_argument(std::string_view word) const;
  /// Gives embedded names to line markers, and to the `.file` lines of PTX.
  std::string stable_markers(std::string_view text) const;

 private:
  std::vector<Root> roots_;
  Root work_;
  std::vector<Root> all_;
};

/// Where the path starts in an argument such as `-I/usr/include`; npos if it is not of that kind.
size_t start_of_search_path(std::string_view word);

}  // namespace cubake
