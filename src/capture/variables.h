#pragma once
// The environment variables that carry capture from process to process. The preloaded library
// includes this too, so nothing here allocates, throws or needs libstdc++.

#include <string_view>

namespace cubake {

constexpr std::string_view kCaptureVariablePrefix = "_CUBAKE_";
/// The launch's private folder.
constexpr std::string_view kFolderVariable = "_CUBAKE_FOLDER";
/// A path to `libexec/cubake` that has no space or colon.
constexpr std::string_view kHelpersVariable = "_CUBAKE_HELPERS";
/// The numbers of a `Launch`, with commas between them. The last is `wide_ninja`.
constexpr std::string_view kContextVariable = "_CUBAKE_CONTEXT";
/// Look-ahead's scratch folder. It is set only in the look-ahead process and its children.
constexpr std::string_view kLookAheadVariable = "_CUBAKE_LOOK_AHEAD";
/// For the hook: the file in which an installer's builds say which torch they use.
constexpr std::string_view kBuildNotesVariable = "_CUBAKE_BUILD_NOTES";
/// For the hook: the installer is running again, and will leave torch as it is.
constexpr std::string_view kSecondRunVariable = "_CUBAKE_SECOND_RUN";
/// For the client alone: a `Role`, then the path of the program that it stands in for.
constexpr std::string_view kCallVariable = "_CUBAKE_CALL";

/// Inside the helpers' folder.
constexpr std::string_view kLibraryName = "/libcubake-capture.so";
constexpr std::string_view kClientName = "/cubake-client";
constexpr std::string_view kHookName = "/hook";

/// A program built with AddressSanitizer aborts under any preload unless it is told this. The rare
/// spelling sets it apart from a user's own setting.
constexpr std::string_view kAsanExemption = "verify_asan_link_order=no";

/// What is left of a list of paths or options once an item is taken out.
struct ListRemainder {
  bool found = false;
  std::string_view before;
  std::string_view after;
};

/// Also takes one separator, so that it undoes appending or prepending.
constexpr ListRemainder without_list_item(std::string_view list, std::string_view item) {
  const auto separates = [](char c) { return c == ':' || c == ' '; };
  for (size_t at = list.find(item); at != list.npos; at = list.find(item, at + 1)) {
    std::string_view before(list.data(), at);
    std::string_view after = list;
    after.remove_prefix(at + item.size());
    if (!before.empty() && !separates(before.back())) continue;
    if (!after.empty() && !separates(after.front())) continue;
    if (!before.empty()) {
      before.remove_suffix(1);
    } else if (!after.empty()) {
      after.remove_prefix(1);
    }
    return {true, before, after};
  }
  return {false, list, {}};
}

}  // namespace cubake
