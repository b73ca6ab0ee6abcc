// cudafe++ prints torch's headers in the same way for every file. A build keeps that output. Later
// builds give cudafe++ only the declarations that the rest of the file needs, and put the kept
// output in front of what it prints for the rest.

#include <fmt/format.h>

#include "compiler/nvcc/nvcc.h"
#include "compiler/nvcc/tools.h"
#include "shortcut/dropping/run_with_dropping.h"
#include "shortcut/dropping/self_test.h"
#include "shortcut/edited_source.h"
#include "shortcut/kept_parse/divided_output.h"
#include "shortcut/shared_parse/paused_front_end.h"
#include "shortcut/shortcuts.h"

namespace cubake {
namespace {

using dropping::Verdict;
using kept_parse::DividedInput;
using kept_parse::DividedOutput;

constexpr std::string_view kKeptParse = "kept-parse";

std::string path_of_main_output(const Step& step) {
  return join_path(step.work_folder, step.outputs.front());
}

Digest key_of(const Step& step, const DividedInput& input) {
  const FileIdentity tool = identity_at(step.command.program).value_or(FileIdentity());
  Hasher hasher;
  hasher.add_field(fmt::format("{} {} {} {} {} {}", kKeptParse, kShortcutsVersion, tool.device,
                               tool.inode, tool.size, tool.changed_ns));
  for (const std::string& flag : PausedFrontEnd::fixed_flags(step)) {
    if (!is_one_of(flag, {"", "--frandom-seed"})) hasher.add_field(flag);
  }
  Words variables = step.command.env.entries();
  std::ranges::sort(variables);
  for (const std::string& entry : variables) {
    if (is_read_by_nvidia_tools(entry.substr(0, entry.find('=')))) hasher.add_field(entry);
  }
  return hasher.add_field(input.digest_of_start().hex()).finish();
}

class KeptParseRunner : public Runner {
 public:
  KeptParseRunner(Runner& inner, const Settings& settings)
      : inner_(inner), is_on_(settings.shortcuts), kept_(settings), verdicts_(settings) {}

  StepResult run(const Step& step, StepContext& context) override {
    const std::string versions = versions_of(step);
    if (versions.empty()) return inner_.run(step, context);
    const Verdict verdict = verdicts_.verdict_on(versions);

    std::optional<DividedInput> input;
    Digest key;
    Usage wasted;
    std::string note;
    try {
      if (verdict == Verdict::kDifferent) throw Error("it failed its self-test with " + versions);
      input.emplace(read_file(step.command.argv.back()),
                    read_preamble(step.source, step.command.cwd));
      key = key_of(step, *input);
      if (verdict != Verdict::kSame || !kept_.has_texts(key)) {
        throw Error("no earlier build has left the output for its headers");
      }
      note = "kept-parse was undone: ";
      return run_with_kept(step, *input, key, context, wasted);
    } catch (const Error& error) {
      context.explain(kKeptParse,
                      (note.empty() ? "not taken: " : "undone: ") + std::string(error.what()));
      if (!note.empty()) note += error.what();
    }
    if (context.stopped()) return stopped_result();

    StepResult result = inner_.run(step, context);
    if (input && result.outcome.status.ok()) {
      const bool must_test = verdict == Verdict::kUntested && verdicts_.begin_test(versions);
      keep(step, *input, key, must_test ? versions : "", context, wasted);
    }
    add_usage(result.outcome.usage, wasted);
    if (result.note.empty()) result.note = note;
    return result;
  }

 private:
  /// Empty if the shortcut is not for this step.
  std::string versions_of(const Step& step) const {
    if (!is_on_ || !kept_.is_on() || step.kind != StepKind::kFrontEnd ||
        edits_of(step) == Edits::kNone) {
      return "";
    }
    const auto versions = try_read_file(versions_file_of(step.command.argv.back()));
    return versions ? fmt::format("{}-{}-{}", *versions, dropping::host_compiler_in(step.command),
                                  kKeptParse)
                    : "";
  }

  // Under a name of its own, the text takes no other shortcut.
  StepResult run_reduced(Step step, DividedInput& input, StepContext& context) {
    const std::string name = "reduced-" + std::string(base_name(step.command.argv.back()));
    std::ranges::replace(step.inputs, std::string(base_name(step.command.argv.back())), name);
    step.command.argv.back() = join_path(step.work_folder, name);
    return dropping::run_with_enough_bodies(step, context, [&](dropping::TemplateBodies bodies) {
      write_file(step.command.argv.back(), input.reduce(bodies));
      return inner_.run(step, context);
    });
  }

  StepResult run_with_kept(const Step& step, DividedInput& input, const Digest& key,
                           StepContext& context, Usage& wasted) {
    StepResult result = run_reduced(step, input, context);
    wasted = result.outcome.usage;
    result.failure_is_certain = input.is_certain(result.outcome);
    if (!result.outcome.status.ok() && !result.failure_is_certain) {
      context.keep_failure(kKeptParse, result.outcome);
      throw Error("the step failed");
    }
    if (dropping::warns_of_unused_in(result.outcome.err, input.torch_folder())) {
      throw Error("it caused a warning");
    }
    if (result.outcome.status.ok()) {
      const DividedOutput output(read_file(path_of_main_output(step)), input);
      const std::optional<std::string> start = kept_.find_text(key, output.digest_of_own_lines());
      if (!start) throw Error("its code changes how cudafe++ prints its headers");
      write_file(path_of_main_output(step), output.after(*start));
    }
    context.explain(kKeptParse, "taken");
    result.shortcuts.emplace_back(kKeptParse);
    return result;
  }

  /// With `untested` versions, it also runs the step reduced, and compares. The outputs stay.
  void keep(const Step& step, DividedInput& input, const Digest& key, const std::string& untested,
            StepContext& context, Usage& usage) try {
    const DividedOutput full(read_file(path_of_main_output(step)), input);
    kept_.keep_text(key, full.digest_of_own_lines(), full.start_to_keep());
    // Random private names would differ between the two runs.
    if (untested.empty() || !nvcc_compiler().random_name({step}).empty()) return;

    const TemporaryFolder folder(step.work_folder, "test-");
    const Step test = dropping::copy_for_test(step, folder, base_name(step.command.argv.back()));
    const StepResult result = run_reduced(test, input, context);
    add_usage(usage, result.outcome.usage);
    if (!result.outcome.status.ok()) return;
    const DividedOutput reduced(read_file(path_of_main_output(test)), input);
    const std::string got = dropping::comparable_host_text(reduced.rest(), input.torch_folder());
    const std::string wanted = dropping::comparable_host_text(full.rest(), input.torch_folder());
    const bool is_same = got == wanted;
    if (!is_same) context.keep_failure(kKeptParse, {.out = got, .err = wanted});
    context.explain(kKeptParse, is_same ? "self-test passed" : "self-test failed");
    verdicts_.record(untested, is_same ? Verdict::kSame : Verdict::kDifferent);
  } catch (const Error& error) {
    context.explain(kKeptParse, std::string("nothing is kept: ") + error.what());
  }

  Runner& inner_;
  const bool is_on_;
  const KeptHeaders kept_;
  dropping::Verdicts verdicts_;
};

}  // namespace

std::unique_ptr<Runner> make_kept_parse_runner(Runner& inner, const Settings& settings) {
  return std::make_unique<KeptParseRunner>(inner, settings);
}

}  // namespace cubake
