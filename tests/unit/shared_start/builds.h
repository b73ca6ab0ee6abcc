#pragma once
// Real compiles, planned together and then run step by step, against the plain command.

#include "compiler/random_names.h"
#include "compiler/read_compile.h"
#include "support/process.h"
#include "unit/shared_start/fixture.h"
#include "verify/objects.h"

namespace cubake {

class SharedBuild : public SharingTest {
 protected:
  struct Built {
    std::map<StepKind, Words> shortcuts;
    std::string notes;
    std::string messages;
    Accesses accesses;
    bool ok = true;
  };

  /// Large enough to be shared, and quick to parse.
  SharedBuild() {
    std::string text = "#pragma once\n";
    for (int i = 0; i < 1700; ++i) {
      text += "extern int weight" + std::to_string(i) + std::string(2000, 'x') + ";\n";
    }
    write("inc/heavy.h", text);
  }

  Plan announce(const std::string& source, const std::string& text, const Words& flags = {}) {
    write(source, text);
    Words argv{compiler_, "-Iinc", "-c", source, "-o", "out.o"};
    argv.insert(argv.end(), flags.begin(), flags.end());
    return announce(command_of(argv));
  }

  Plan announce(const Command& command) {
    const Compile parsed = read_compile(command);
    Plan plan = parsed.compiler->plan(parsed, new_work_folder(), fresh_seed());
    shared_->expect(plan);
    return plan;
  }

  /// Three files that are named in full, and each compiled in a folder of its own.
  std::vector<Plan> announce_apart(const std::string& text, const Words& flags) {
    std::vector<Plan> plans;
    for (const std::string name : {"one", "two", "three"}) {
      write(name + extension_, replace_all(text, "@", name));
      Command command = command_of(Words{compiler_, "-I" + sources_ / "inc", "-c",
                                         sources_ / (name + extension_), "-o", "out.o"} +
                                   flags);
      make_folders(command.cwd = sources_ / ("in-" + name));
      plans.push_back(announce(command));
    }
    return plans;
  }

  /// Each file is `preamble` and then `body`, in which every `@` is the file's number.
  std::vector<Plan> announce_all(const std::string& preamble, const std::string& body,
                                 const Words& flags = {}, size_t count = 3) {
    std::vector<Plan> plans;
    while (plans.size() < count) {
      const std::string number = std::to_string(folders_ * 7);  // Names of different lengths.
      plans.push_back(announce(folder_ + "file" + number + extension_,
                               preamble + replace_all(body, "@", number), flags));
    }
    return plans;
  }

  Built build(const Plan& plan) {
    Built built;
    for (const Step& step : plan.steps) {
      const StepResult result = shared_->run(step, context_);
      if (step.kind != StepKind::kPreprocess) built.shortcuts[step.kind] = result.shortcuts;
      built.notes += result.note;
      built.messages += result.outcome.err;
      if (result.accesses) built.accesses.merge(*result.accesses);
      built.ok = result.outcome.status.ok();
      if (!built.ok) break;
    }
    return built;
  }

  /// Expects the plain command's object and messages.
  Built build_and_compare(const Plan& plan) {
    Built built = build(plan);
    const Outcome reference = run_captured(plan.reference);
    EXPECT_TRUE(reference.status.ok()) << reference.err;
    EXPECT_EQ(built.messages, reference.err);
    EXPECT_EQ(first_difference(output_of(plan, kReferenceObject), output_of(plan, kStagedObject)),
              std::nullopt);
    return built;
  }

  static std::string output_of(const Plan& plan, std::string_view name) {
    return read_file(join_path(plan.steps.front().work_folder, name));
  }

  std::string compiler_ = "g++";
  std::string folder_;
  std::string extension_ = ".cpp";
};

}  // namespace cubake
