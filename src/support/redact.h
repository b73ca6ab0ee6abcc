#pragma once
// Keeps secrets out of all that is stored or shown. A secret is told by its name (`HF_TOKEN`,
// `-DAPI_KEY=`, `--password`) or by its place in a URL, and becomes `***`.

#include "support/environment.h"

namespace cubake {

class Redactor {
 public:
  explicit Redactor(const Environment& env);

  /// From now on the secrets on this command line are also hidden where they appear bare.
  void learn(const Words& argv);
  std::string text(std::string_view text) const;
  Words words(const Words& argv) const;

 private:
  void remember(const Words& secrets);

  Words known_;  ///< Longest first.
};

}  // namespace cubake
