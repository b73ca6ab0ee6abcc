#include "shortcut/shared_parse/paused_front_end.h"

#include "support/error.h"

namespace cubake {
namespace {

constexpr size_t kLongestValue = 1000;

bool differs_between_files(std::string_view option) {
  return is_one_of(option, {"--orig_src_file_name", "--orig_src_path_name", "--gen_c_file_name",
                            "--stub_file_name", "--module_id_file_name", "--frandom-seed"});
}

// The mark is in the last part, where no value reaches: if the tool has kept a pointer to the base
// name, the mark shows in its output.
std::string placeholder(size_t index) {
  const std::string number = std::to_string(index);
  return '/' + number + std::string(kLongestValue, 'x') + '/' + forking::kMark + number;
}

}  // namespace

std::string PausedFrontEnd::source_name() { return placeholder(0); }

Words PausedFrontEnd::fixed_flags(const Step& step) {
  Words flags = step.command.argv;
  for (size_t i = 1; i < flags.size(); ++i) {
    if (differs_between_files(flags[i - 1])) flags[i].clear();
  }
  flags.pop_back();
  return flags;
}

PausedFrontEnd::PausedFrontEnd(const Step& step, const std::string& start,
                               const TemporaryFolder& folder, StepContext& context) {
  Command command = step.command;
  Words& argv = command.argv;
  Words placeholders{source_name()};
  for (size_t i = 1; i < argv.size(); ++i) {
    if (!differs_between_files(argv[i - 1])) continue;
    argv[i] = placeholders.emplace_back(placeholder(placeholders.size()));
  }
  argv.back() = folder / forking::kParserInput;
  write_file(argv.back(), start);
  process_ =
      std::make_unique<PausedProcess>(command, argv.back(), placeholders, folder.path(), context);
  resident = process_->group();
}

Outcome PausedFrontEnd::resume(const Step& step, std::string_view source, std::string_view whole,
                               StepContext& context) {
  const Words& argv = step.command.argv;
  Words values{std::string(source)};
  for (size_t i = 1; i < argv.size(); ++i) {
    if (differs_between_files(argv[i - 1])) values.push_back(argv[i]);
  }
  const auto is_long = [](const std::string& value) { return value.size() >= kLongestValue; };
  if (std::any_of(values.begin(), values.end(), is_long) || contains(source, "\\")) {
    throw Error("a path is very long or unusual");
  }
  const TemporaryFolder own(step.work_folder, "rest-");
  write_file(own / "whole.ii", whole);
  Outcome outcome = process_->resume(own / "whole.ii", values, context);
  if (!outcome.status.ok()) return outcome;

  bool leaked = contains(outcome.out + outcome.err, forking::kMark);
  for (const std::string& name : step.outputs) {
    leaked |= contains(read_file(join_path(step.work_folder, name)), forking::kMark);
  }
  if (leaked) throw Error("the shared headers depend on the file's name");
  return outcome;
}

}  // namespace cubake
