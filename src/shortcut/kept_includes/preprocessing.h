#pragma once
// One `gcc -E` step, whose source has a head that can be kept.

#include <string>

#include "run/runner.h"
#include "shortcut/kept_includes/divided_source.h"
#include "support/files.h"

namespace cubake::kept_includes {

struct KeptHead {
  std::string
      output;  ///< Up to the return from the last header, with no trace of the source's name.
  std::string table;     ///< Of the macros.
  size_t next_line = 0;  ///< The source's line that this output goes on with.
  std::string refusal;   ///< If it is not empty, why nothing else was kept.

  std::string encode() const;
  static KeptHead decode(std::string_view bytes);
};

/// Its functions throw Error, with the reason, if the step has to run plainly.
class Preprocessing {
 public:
  Preprocessing(const Step& step, Runner& runner, StepContext& context);

  const std::string& output() const { return output_; }
  /// Of the runs that gave no result.
  const Usage& usage() const { return usage_; }

  /// A step that stands for the head alone. With `for_any_name`, it has no TORCH_EXTENSION_NAME.
  Step key(bool for_any_name) const;
  /// Writes the step's output. The result has the accesses of the rest.
  StepResult finish(const KeptHead& head);

  // These follow a plain run.

  Accesses without_source(Accesses accesses) const;
  /// Returns whether the headers serve an extension of any name.
  bool check_headers(const Accesses& accesses);
  /// It has given the plain run's output again, byte for byte.
  KeptHead take_head(bool for_any_name);

 private:
  Words flags(bool for_any_name) const;
  std::string run_gcc(const Words& flags, std::string_view input, StepResult& result);
  std::string whole_output(const KeptHead& head, StepResult& result);

  const Step& step_;
  Runner& runner_;
  StepContext& context_;
  Words flags_;  ///< argv[0] and the options, without the source and the output.
  std::string output_;
  std::string path_;
  FileIdentity identity_;
  std::string text_;
  DividedSource source_;
  Words poisoned_;
  Words headers_read_;
  Usage usage_;
};

}  // namespace cubake::kept_includes
