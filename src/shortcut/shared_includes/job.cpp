#include "shortcut/shared_includes/job.h"

#include <set>

#include "shortcut/preamble/directives.h"
#include "shortcut/shared_start/grouping.h"
#include "shortcut/shared_start/known_commands.h"
#include "support/files.h"

namespace cubake {
namespace {

// These mean something else in an included file, which the rest of the source becomes.
bool relies_on_being_main(std::string_view text) {
  if (contains(text, "include_next") || contains(text, "system_header")) return true;
  const auto lines = split(text, '\n');
  return std::any_of(lines.begin(), lines.end(), [](std::string_view line) {
    return contains(line, "ragma") && contains(line, "once");
  });
}

SourceStart read_source_start(std::string_view text) {
  SourceStart start;
  for (const Directive& directive : leading_directives(text)) {
    if (directive.name != "include") break;
    start.headers.emplace_back(directive.argument);
    start.lines.push_back(directive.line);
    start.ends.push_back(directive.end);
  }
  return start;
}

std::string macro_name(std::string_view definition) {
  return std::string(definition.substr(0, definition.find_first_of("=(")));
}

// A macro stays among the flags, in its place, unless one `#define` can stand for it.
void sort_out_macros(const Words& options, PreprocessJob& job) {
  std::multiset<std::string> names;
  for (const std::string& option : options) names.insert(macro_name(option.substr(2)));
  for (const std::string& option : options) {
    const std::string definition = option.substr(2);
    const std::string name = macro_name(definition);
    if (option[1] == 'D' && names.count(name) == 1 && !contains(definition, "/*") &&
        definition.find_first_of("\\\r\n?") == std::string::npos) {
      job.macros[name] = definition;
    } else {
      job.flags.push_back(option);
    }
  }
}

}  // namespace

std::optional<PreprocessJob> read_preprocess_job(const Step& step, std::string_view text) {
  const Words& argv = step.command.argv;
  PreprocessJob job;
  Words macro_options;
  for (size_t i = 0; i < argv.size(); ++i) {
    const std::string& word = argv[i];
    if (word == step.source) {
      if (!job.source.empty()) return std::nullopt;
      job.source = word;
    } else if (word == "-o" && i + 1 < argv.size()) {
      job.output = argv[++i];
    } else if (is_one_of(word, {"-D", "-U"}) && i + 1 < argv.size()) {
      macro_options.push_back(word + argv[++i]);
    } else if (starts_with_any(word, {"-D", "-U"})) {
      macro_options.push_back(word);
    } else if (!word.starts_with("-frandom-seed=")) {
      job.flags.push_back(word);
    }
  }
  job.start = read_source_start(text);
  if (job.source.empty() || !job.output.starts_with('/') || !is_plain_name(job.source) ||
      job.start.headers.empty() || relies_on_being_main(text) ||
      !are_known_preprocessor_options(job.flags) || !runs_gcc(step.command)) {
    return std::nullopt;
  }
  sort_out_macros(macro_options, job);

  Words alike = job.flags;
  alike.push_back(job.source.substr(0, job.source.rfind('/') + 1));
  alike.emplace_back(extension_of(job.source));
  if (marks_current_folder(job.flags)) alike.push_back(step.command.cwd);
  job.family = family_of(step, alike);
  return job;
}

}  // namespace cubake
