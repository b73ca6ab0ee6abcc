#pragma once
// Finds a start for one step and runs the step with it. The start is one that an earlier build
// left, one that another step of this build makes, or one that this step makes.

#include <atomic>

#include "shortcut/shared_start/groups.h"

namespace cubake {

class StartFinder {
 public:
  /// `waiting` counts the method's steps that hold their text in memory while they wait.
  StartFinder(SharingStep& current, Method& method, Groups& groups, std::atomic<unsigned>& waiting)
      : current_(current), method_(method), groups_(groups), waiting_(waiting) {}

  /// Nothing if the step has to run plainly. It may also throw Error, with the reason for that.
  std::optional<StepResult> run();

 private:
  bool may_keep() const;
  /// False if the step has to run plainly.
  bool open();
  size_t length_for_other_packages(size_t count) const;
  std::optional<StepResult> run_with_kept(size_t count, const std::string& opening);
  std::optional<StepResult> run_with_header_for_edits();
  std::optional<StepResult> run_with_header_of_any_package();
  std::optional<StepResult> run_shared();
  bool is_sooner_without(const SharedStart& start);
  void make(SharedStart& start);
  std::optional<StepResult> finish(SharedStart& start);

  SharingStep& current_;
  Method& method_;
  Groups& groups_;
  std::atomic<unsigned>& waiting_;
  std::unique_ptr<SharingFile> file_;
  std::vector<size_t> sizes_;  ///< Of the text of the preamble's first n items.
};

}  // namespace cubake
