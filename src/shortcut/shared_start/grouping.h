#pragma once
// Which steps can share work, and how much of their start they should share.

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include "plan/step.h"

namespace cubake {

/// Equal for steps that run the same tool in the same way. `flags` are the step's arguments
/// without `options`, which a shared piece lets differ. The current folder counts only if an
/// argument names a file in it.
std::string family_of(const Step& step, const Words& flags, const Words& options = {});
/// Whether the preprocessor's output begins with a marker that names the current folder.
bool marks_current_folder(const Words& preprocessor_flags);

struct Cut {
  size_t length = 0;
  double saving = 0;  ///< For each file, less its share of the cost of making the start.
};

/// `common` holds the length of the start that a file shares with each peer, and `work` says what a
/// start of some length costs. A longer start saves more, but for fewer files. Making the shared
/// start costs `making` times that work.
Cut best_cut(std::vector<size_t> common, const std::function<double(size_t)>& work, double making);

template <typename Item>
size_t common_length(const std::vector<Item>& a, const std::vector<Item>& b) {
  return std::mismatch(a.begin(), a.end(), b.begin(), b.end()).first - a.begin();
}

}  // namespace cubake
