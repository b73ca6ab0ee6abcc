#pragma once
// A shared start is the preprocessed text with which several files begin. The shortcuts that parse
// it only once all work alike: files are grouped by their preambles, the first file of a group
// parses the start, and each file checks that its own text really begins with it.

#include <memory>
#include <optional>

#include "shortcut/preamble/preamble.h"
#include "shortcut/preamble/preprocessed_text.h"
#include "shortcut/shared_start/sharing.h"
#include "support/digest.h"
#include "support/error.h"

namespace cubake {

/// A start with less preprocessed text than this is parsed in about half a second.
constexpr size_t kSmallestStart = 3 * kMiB;

/// What is known about a step before it runs, to find the group that it belongs to.
struct Member {
  std::string family;
  /// The `-D` and `-I` options, each as one word. Files may differ in them if their text does not.
  Words options;
  Preamble preamble;
  std::string text_path;  ///< Where nvcc's host preprocessor leaves its output.
  bool is_kept = false;   ///< Its start is made now for later builds, so it needs no peer.
  std::string opening;    ///< The lines that the background could precompile for other packages.
  /// The cache has a header for its opening, though perhaps for other flags.
  bool has_kept_opening = false;
};

struct ParsedStart {
  virtual ~ParsedStart() = default;

  size_t count = 0;  ///< Of the preamble's items.
  Digest digest;
  pid_t resident = 0;  ///< The process group that holds it in memory, if one does.
};

/// A step that is trying to use a shared start.
struct SharingStep {
  std::string shortcut;  ///< The name of the method.
  const Step& step;
  const Member& member;
  const SharingSetup& setup;
  StepContext& context;
  Usage usage;                   ///< Of the extra processes that were run for it.
  bool wants_only_kept = false;  ///< It takes a start that an earlier build left, and makes none.
  std::string opening;           ///< As in KeptHeader, while the step makes or seeks such a header.

  bool uses_kept_headers() const { return wants_only_kept || member.is_kept || !opening.empty(); }

  /// Runs the step's tool with other arguments. Throws Error, with `failure`, unless that succeeds.
  StepResult run_extra(Words argv, const std::string& failure);
  /// Records for `--debug` why the shortcut is not taken.
  void decline(std::string_view reason) const;
};

/// One file cannot use a start, which still serves the others.
struct StartMismatch : Error {
  using Error::Error;
};

/// What a method does for one step. Its functions throw Error, with the reason, if the step has to
/// run plainly.
class SharingFile {
 public:
  virtual ~SharingFile() = default;

  virtual const PreprocessedText& text() const = 0;
  /// Parses the first `count` items of the start, or fewer. `late` are this file's options that
  /// others of the group lack, so the start is parsed without them. Null if it needs them, or
  /// if only a kept start is wanted and there is none.
  virtual std::unique_ptr<ParsedStart> parse_start(size_t count, const Words& late,
                                                   const TemporaryFolder& folder) = 0;
  /// Nothing if the file does not begin with `start`, which is of this method's own making.
  virtual std::optional<StepResult> finish(ParsedStart& start) = 0;
};

class Method {
 public:
  virtual ~Method() = default;

  /// The shortcut's name, as reports show it.
  virtual std::string name() const = 0;
  /// The cost of `parse_start`, as a multiple of a plain parse of the same text.
  virtual double making_cost() const = 0;
  /// What is left of a step's time if it gets a start.
  virtual double share_left() const = 0;
  /// Whether a parsed start of this step can outlast the build.
  virtual bool can_keep(const Step& /*step*/) const { return false; }
  /// The arguments that must not change between `expect` and `run`. If they do, the step runs
  /// plainly.
  virtual Words fixed_arguments(const Step& step) const { return step.command.argv; }
  /// Nothing if the step has to run plainly.
  virtual std::optional<Member> describe(const Plan& plan, const Step& step) const = 0;
  /// Whether a quick look shows that `count` items are worth sharing.
  virtual bool is_large(const SharingStep& current, size_t count) const;
  /// Null if the step has to run plainly. It then calls `current.decline`.
  virtual std::unique_ptr<SharingFile> open(SharingStep& current) = 0;
};

std::unique_ptr<Sharing> share_by(std::unique_ptr<Method> method, const SharingSetup& setup);

/// Moves the `-D` and `-I` options of `argv` to `options`, and gives the other words.
Words take_options(const Words& argv, Words& options);
/// For a step that reads, directly or through cudafe++, the output of `plan`'s host preprocessor.
std::optional<Member> describe_cuda_step(const Plan& plan, const Step& step, Words flags);

}  // namespace cubake
