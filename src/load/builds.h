#pragma once
// The builds of one extension that the store has, and which of them is still right.

#include "load/inputs.h"

namespace cubake::load {

struct Build {
  Record record;
  std::string library;   ///< Its path; empty for a failure.
  std::string messages;  ///< What the compilers printed, if this is an earlier load's library.
};

class Builds {
 public:
  Builds(const Extension& extension, const Store& store, const FileDigests& digests, Gpus& gpus);

  /// One whose record holds. A library goes before a failure.
  std::optional<Build> find();
  /// Why the newest record did not hold.
  const std::string& miss_reason() const { return miss_reason_; }
  /// The file that its builders lock.
  std::string lock_path() const;
  /// Puts the file `built` in the store, names it in the record, and returns its path.
  std::string keep_library(const std::string& built, Record& record) const;
  /// From now on others may find it. Throws Error if it does not hold, or cannot be written.
  void publish(const Record& record, std::string_view messages) const;

 private:
  std::optional<std::string> why_unusable(const Record& record, const std::string& name) const;
  std::optional<std::string> why_targets_differ(const Record& record, bool can_build) const;
  std::optional<std::string> why_inputs_differ(const Record& record, const std::string& name) const;
  std::string intact_library(const Record& record) const;

  const Extension& extension_;
  const Store& store_;
  const FileDigests& digests_;
  Gpus& gpus_;
  const Digest key_;
  const std::string folder_;
  std::string miss_reason_;
};

/// Of the text that names torch's release, commit and CUDA version.
std::string digest_of_torch(const Request& request);
/// Of this machine's processor if one of `flags` asks for it, and else empty.
std::string digest_of_processor(const Words& flags);

}  // namespace cubake::load
