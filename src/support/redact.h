#pragma once
// Keeps secrets out of all that is stored or shown. A secret is known by its name (`HF_TOKEN`,
// `-DAPI_KEY=`, `--password`) or by its place in a URL, and becomes `***`.

#include "support/environment.h"

namespace cubake {

class Redactor {
 public:
  enum class Scope { kSecrets, kUnknownValues };

  explicit Redactor(const Environment& env);
  /// For what is stored. It also hides every `name=value` that is not known to be harmless.
  static Redactor of_unknown_values();

  /// From now on the secrets on this command line are also hidden where no name precedes them.
  void learn(const Words& argv);
  std::string without_learned(std::string_view text) const;
  std::string text(std::string_view text) const;
  Words words(const Words& argv) const;

 private:
  void remember(const Words& secrets);

  Scope scope_ = Scope::kSecrets;
  Words known_;  ///< Longest first.
};

}  // namespace cubake
