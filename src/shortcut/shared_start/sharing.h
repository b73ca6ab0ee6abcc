#pragma once

#include <memory>
#include <string>

#include "plan/plan.h"
#include "shortcut/shared_start/kept_headers.h"
#include "shortcut/shared_start/shared_work.h"

namespace cubake {

/// One way to share work, for one kind of step. It runs a step plainly if that will not pay or does
/// not work. Thread-safe.
class Sharing : public Runner {
 public:
  virtual void expect(const Plan& plan, const Step& step) = 0;
  /// As in SharedStarts.
  virtual double time_factor(const Step& /*step*/) { return 1; }
  virtual void forget(const std::string& work_folder) = 0;
};

struct SharingSetup {
  Runner& plain;
  SharedWorkPool& shared_work;
  std::string scratch;
  unsigned slots = 1;
  /// A precompiled header saves time only for a group of more files than this. It may be infinite.
  std::function<double()> break_even;
  KeptHeaders kept;
  /// Has the step's header precompiled in the background, for later builds.
  std::function<void(const Step&)> ask_for_header;
  /// Has these first lines of the step's source precompiled there, for other packages. Null if this
  /// build has no cores to spare for that.
  std::function<void(const Step&, const std::string& opening)> ask_for_opening;
};

/// Forks gcc's preprocessor after the includes that sources start with.
std::unique_ptr<Sharing> share_preprocessors(const SharingSetup& setup);
/// Forks cudafe++ after the headers that its inputs start with.
std::unique_ptr<Sharing> share_front_ends(const SharingSetup& setup);
/// Precompiles the start of what cudafe++ wrote.
std::unique_ptr<Sharing> share_host_compiles(const SharingSetup& setup);
/// Precompiles the preamble of C and C++ sources.
std::unique_ptr<Sharing> share_compiles(const SharingSetup& setup);
/// Compiles a source once for all commands whose options make no difference to it, with `inner`.
std::unique_ptr<Sharing> share_twins(std::unique_ptr<Sharing> inner, const SharingSetup& setup);

}  // namespace cubake
