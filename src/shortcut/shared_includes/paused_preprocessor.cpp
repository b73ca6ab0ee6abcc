#include "shortcut/shared_includes/paused_preprocessor.h"

#include "run/watch/log_format.h"
#include "shortcut/shared_start/shared_work.h"
#include "support/error.h"

namespace cubake {
namespace {

using Work = std::function<Outcome(const Command&)>;

// Calls `work` with the command that the watcher would run, and collects what it looks at.
StepResult watch(const Step& step, const Work& work, StepContext& context) {
  struct Worker : Runner {
    explicit Worker(const Work& work) : work(work) {}
    StepResult run(const Step& step, StepContext& /*context*/) override {
      return {work(step.command)};
    }
    const Work& work;
  } worker(work);
  StepResult result = make_watching_runner(worker)->run(step, context);
  if (!result.outcome.status.ok() || !result.outcome.out.empty() || !result.outcome.err.empty()) {
    context.keep_failure("shared-includes", result.outcome);
    throw Error("the preprocessor has something to say");  // Messages name wrong files.
  }
  if (!result.accesses) throw Error("the preprocessor cannot be watched");
  std::erase_if(result.accesses->absent,
                [](const std::string& path) { return contains(path, forking::kMark); });
  return result;
}

// The main file is a stand-in, and the source is included from it.
void refuse_macros_of_the_main_file(std::string_view text) {
  for (const std::string_view name : {"INCLUDE_LEVEL__", "BASE_FILE__", "TIMESTAMP__"}) {
    if (contains(text, name)) throw Error("__" + std::string(name) + " is used");
  }
}

void refuse_macros_of_the_main_file(const Step& step, const Accesses& accesses) {
  refuse_macros_of_the_main_file(join(step.command.argv, " "));
  for (const std::string& path : accesses.read) {
    if (is_one_of(base_name(path), {"cc1", "cc1plus"})) continue;
    refuse_macros_of_the_main_file(try_read_file(join_path(step.command.cwd, path)).value_or(""));
  }
}

// `##` can make those names where no file spells them. In a system header, gcc poisons a macro
// without a warning.
constexpr std::string_view kPoison =
    "#pragma GCC system_header\n#pragma GCC poison __INCLUDE_LEVEL__ __BASE_FILE__ __TIMESTAMP__\n";

bool has_relative_path(const Accesses& accesses) {
  return !std::ranges::all_of(accesses.read + accesses.absent,
                              [](const std::string& path) { return path.starts_with('/'); });
}

std::string define_line(std::string definition) {
  if (!contains(definition, "=")) definition += "=1";
  definition[definition.find('=')] = ' ';
  return "#define " + definition + "\n";
}

Step with_arguments(Step step, Words flags, const Words& more) {
  flags.insert(flags.end(), more.begin(), more.end());
  step.command.argv = std::move(flags);
  return step;
}

}  // namespace

PausedPreprocessor::PausedPreprocessor(const Step& step, const PreprocessJob& job, size_t includes,
                                       Words late, const TemporaryFolder& folder,
                                       StepContext& context)
    : folder_(folder.path()), cwd_(step.command.cwd), late_(std::move(late)) {
  std::string text;
  for (size_t i = 0; i < includes; ++i) text += "#include " + job.start.headers[i] + "\n";
  const std::string start_path = folder / "prefix";
  write_file(start_path, text + "#include \"" + forking::kVirtualRest + "\"\n");

  Words more;
  for (const auto& [name, definition] : job.macros) {
    if (std::count(late_.begin(), late_.end(), name) == 0) more.push_back("-D" + definition);
  }
  more.insert(more.end(), {"-o", folder / "prefix.ii", start_path});
  Step start = with_arguments(step, job.flags, more);
  start.work_folder = folder_;

  // It seems to lie beside the source, so that quoted includes are found and named alike.
  const std::string name = job.source.substr(0, job.source.rfind('/') + 1) +
                           forking::kVirtualSource + std::string(extension_of(job.source));
  const auto pause = [&](Command command) {
    command.argv.back() = name;
    process_ = std::make_unique<PausedProcess>(command, start_path, late_, folder_, context);
    return process_->start();
  };
  accesses_ = watch(start, pause, context).accesses.value_or(Accesses{});
  refuse_macros_of_the_main_file(step, accesses_);
  output_.emplace(read_file(folder / "prefix.ii"), name);
}

// gcc keeps every identifier that it has read or pasted, as a C string.
Words PausedPreprocessor::late_macros_met() const {
  Words met;
  for (size_t i = 0; i < late_.size(); ++i) {
    if (process_->found(i)) met.push_back(late_[i]);
  }
  return met;
}

bool PausedPreprocessor::is_current(const std::string& cwd) const {
  for (const auto& [path, identity] : accesses_.identities) {
    struct stat info {};
    if (::stat(join_path(cwd, path).c_str(), &info) != 0) return false;
    if (!S_ISDIR(info.st_mode) && identity_of(info) != identity) return false;
  }
  return std::none_of(accesses_.absent.begin(), accesses_.absent.end(),
                      [&](const std::string& path) { return exists(join_path(cwd, path)); });
}

StepResult PausedPreprocessor::resume(const Step& step, const PreprocessJob& job,
                                      std::string_view text, StepContext& context) {
  std::string input;
  for (const std::string& name : late_) {
    if (job.macros.contains(name)) input += define_line(job.macros.at(name));
  }
  const TemporaryFolder own(step.work_folder, "rest-");
  write_file(own / "poison.h", kPoison);
  input += "#include \"" + own / "poison.h" + "\"\n";
  write_file(own / "rest", input + output_->rest_of(job.source, text, job.start));

  const auto go_on = [&](const Command& command) {
    return process_->resume(own / "rest",
                            {job.source, job.output, command.env.get(kWatchLogVariable)}, context);
  };
  StepResult result = watch(step, go_on, context);
  if (try_read_file(join_path(step.command.cwd, job.source)) != text)
    throw Error("the source has changed");
  if (step.command.cwd != cwd_ && has_relative_path(result.accesses.value())) {
    throw Error("headers are looked for in the current folder");
  }
  refuse_macros_of_the_main_file(step, *result.accesses);
  const std::string output = output_->join(job.source, job.start, read_file(job.output));
  if (contains(output, forking::kMark)) throw Error("a header uses the name of the source");
  write_file(job.output, output);

  const Accesses rest = *std::exchange(result.accesses, accesses_);
  result.accesses->merge(rest);
  return result;
}

Usage test_preprocessor(const Step& step, const PreprocessJob& job, const std::string& scratch,
                        Runner& plain, StepContext& context) {
  const TemporaryFolder sources(scratch, "test-");
  const TemporaryFolder work(scratch, "test-");
  const TemporaryFolder shared(scratch, "test-");
  const std::string text =
      "// Gaps on each side of the length at which markers replace blank lines.\n"
      "#include \"a.h\"\n#include \"a.h\"\n\n\n\n\n\n\n#include \"b.h\"\n\n\n\n\n\n\n\n\n"
      "#include \"c.h\"\n\n#include \"b.h\"\n"
      "TWICE(CUBAKE_LATE) __COUNTER__ __FILE__ __LINE__\n#include \"c.h\"\n  end\n\n";
  write_file(sources / "a.h", "#pragma once\n#define TWICE(x) x x\na __COUNTER__\n");
  write_file(sources / "b.h", "#ifndef B\n#define B\nb __FILE__\n#endif\n");
  write_file(sources / "c.h", "c\n");
  Step small = step;
  small.source = sources / ("main" + std::string(extension_of(job.source)));
  small.work_folder = work.path();
  write_file(small.source, text);

  Words flags;
  for (size_t i = 0; i < job.flags.size(); ++i) {
    if (job.flags[i] == "-include") {
      ++i;  // It would take longer than all the rest.
    } else {
      flags.push_back(job.flags[i]);
    }
  }
  small = with_arguments(small, flags, {"-DCUBAKE_LATE=7", small.source, "-o", work / "out.ii"});
  const std::optional<PreprocessJob> small_job = read_preprocess_job(small, text);
  if (!small_job) throw Error("the scratch folder has an unusual name");

  Usage usage = plain.run(small, context).outcome.usage;
  const std::string expected = read_file(small_job->output);
  PausedPreprocessor paused(small, *small_job, small_job->start.headers.size(),
                            {"CUBAKE_LATE", "TWICE"}, shared, context);
  add_usage(usage, paused.process().start().usage);
  add_usage(usage, paused.resume(small, *small_job, text, context).outcome.usage);
  if (read_file(small_job->output) != expected || paused.late_macros_met() != Words{"TWICE"}) {
    throw Error("the preprocessor failed its self-test");
  }
  return usage;
}

}  // namespace cubake
