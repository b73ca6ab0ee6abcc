#include "lazy/command/likely_next.h"

#include <cctype>

#include "gpu/kernel_names.h"

namespace cubake::lazy {
namespace {

constexpr size_t kInstancesOfEachKernel = 3;
constexpr size_t kMostWords = 200;
// Below this, two kernels have little more in common than their package.
constexpr double kLeastLikeness = 0.5;

using WordHashes = std::vector<size_t>;

WordHashes words_in(std::string_view name) {
  std::string text = to_lower(name);
  for (const char* direction : {"backward", "forward", "bwd"})
    text = replace_all(text, direction, "fwd");
  for (char& c : text) c = std::isalnum(static_cast<unsigned char>(c)) != 0 ? c : ' ';
  WordHashes words;
  for (const std::string_view word : split_fields(text)) {
    if (words.size() < kMostWords) words.push_back(std::hash<std::string_view>()(word));
  }
  return words;
}

// From 0 to 1, by the longest common subsequence.
double likeness(const WordHashes& a, const WordHashes& b) {
  std::vector<unsigned> row(b.size() + 1);
  for (const size_t word : a) {
    unsigned diagonal = 0;
    for (size_t j = 0; j < b.size(); ++j) {
      const unsigned best = word == b[j] ? diagonal + 1 : std::max(row[j], row[j + 1]);
      diagonal = std::exchange(row[j + 1], best);
    }
  }
  return 2.0 * row.back() / static_cast<double>(std::max<size_t>(a.size() + b.size(), 1));
}

struct Ranked {
  Candidate candidate;
  double likeness = 0;
  size_t rank = 0;  ///< Among the instances of its kernel.
};

}  // namespace

std::vector<Candidate> likely_next(const std::vector<Recipe>& recipes, const Recipe& recipe,
                                   const Kernel& kernel) {
  const WordHashes file = words_in(recipe.source);
  const WordHashes name = words_in(demangled(kernel.name));
  std::vector<Ranked> all;
  for (const Recipe& other : recipes) {
    const double of_file = likeness(file, words_in(other.source));
    for (const Kernel& candidate : other.kernels) {
      if (candidate.place == kernel.place) continue;
      const double both = (of_file + likeness(name, words_in(demangled(candidate.name)))) / 2;
      if (both >= kLeastLikeness) all.push_back({{&other, &candidate}, both});
    }
  }
  std::ranges::stable_sort(all, std::greater(), &Ranked::likeness);
  std::map<std::uint32_t, size_t> counts;
  for (Ranked& ranked : all) ranked.rank = counts[ranked.candidate.kernel->place]++;
  std::vector<Candidate> chosen;
  for (const Ranked& ranked : all) {
    if (ranked.rank < kInstancesOfEachKernel) chosen.push_back(ranked.candidate);
  }
  return chosen;
}

}  // namespace cubake::lazy
