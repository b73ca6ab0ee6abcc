#pragma once
// Proves that two compiles of one source give the same object, which makes them twins. It compares
// digests of the preprocessor's output: gcc's `-dU` lists, with the preprocessed text, every macro
// that was expanded or tested.

#include <optional>

#include "run/runner.h"
#include "support/digest.h"

namespace cubake {

class TwinProof {
 public:
  /// Runs the step's preprocessor, which also writes its depfile.
  TwinProof(const Step& step, Runner& plain, StepContext& context);

  /// Equal for twins. Nothing if the preprocessor failed, could not be watched or found a
  /// precompiled header.
  const std::optional<Digest>& digest() const { return digest_; }
  const Accesses& accesses() const { return accesses_; }
  const Usage& usage() const { return usage_; }

  /// Whether `compiled` is the result of that text, and of nothing that a twin may lack.
  bool covers(const StepResult& compiled) const;

 private:
  void preprocess(const Step& step, Runner& plain, StepContext& context);

  Words include_folders_;
  std::optional<Digest> digest_;
  Accesses accesses_;
  Usage usage_;
};

}  // namespace cubake
