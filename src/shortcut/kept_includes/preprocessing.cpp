#include "shortcut/kept_includes/preprocessing.h"

#include <fmt/format.h>

#include "cache/fields.h"
#include "config/settings.h"
#include "plan/line_markers.h"
#include "shortcut/kept_includes/macro_table.h"
#include "shortcut/preamble/directives.h"
#include "shortcut/shared_start/grouping.h"
#include "shortcut/shared_start/known_commands.h"
#include "shortcut/substitution.h"
#include "support/error.h"
#include "system/installer_folders.h"
#include "toolchain/ask.h"

namespace cubake::kept_includes {
namespace {

constexpr std::string_view kAnySource = "\"cubake0kept0source\"";
constexpr std::string_view kExtensionName = "TORCH_EXTENSION_NAME";

struct Entered {
  FileIdentity file;
  bool is_system = false;
  bool operator==(const Entered&) const = default;
};

std::vector<Entered> headers_entered(std::string_view output, const std::string& cwd) {
  std::vector<Entered> headers;
  for_each_line_marker(output, [&](const LineMarker& marker) {
    if (!marker.enters) return;
    headers.push_back(
        {identity_at(join_path(cwd, marker.path())).value_or(FileIdentity()), marker.system});
  });
  return headers;
}

// They include those that `__has_include` has found.
Words files_in(const Accesses& accesses, const std::string& cwd) {
  Words files;
  for (const std::string& path : accesses.read)
    files.push_back(real_path(join_path(cwd, path)).value_or(path));
  std::ranges::sort(files);
  files.erase(std::unique(files.begin(), files.end()), files.end());
  return files;
}

// An editable install has another one each time, and cubake gives each its stable name.
std::string temporary_folder_in(std::string_view option) {
  std::string folder(text_after(option, "-prefix-map=", "="));
  return option.starts_with("-f") && !folder.empty() && is_temporary_build(folder) ? folder : "";
}

bool has_outside_markers(std::string_view output, std::string_view name) {
  for (size_t at = 0; (at = output.find(name, at)) != std::string_view::npos; ++at) {
    if (!output.substr(output.rfind('\n', at) + 1).starts_with("# ")) return true;
  }
  return false;
}

}  // namespace

std::string KeptHead::encode() const {
  std::string bytes;
  append_field(bytes, output);
  append_field(bytes, table);
  append_field(bytes, std::to_string(next_line));
  append_field(bytes, refusal);
  return bytes;
}

KeptHead KeptHead::decode(std::string_view bytes) {
  const std::vector<std::string_view> fields = read_fields(bytes, 4);
  const auto line = fields.empty() ? std::nullopt : parse_number<size_t>(fields[2]);
  if (!line) throw Error("what was kept has an unfamiliar form");
  return {std::string(fields[0]), std::string(fields[1]), *line, std::string(fields[3])};
}

Preprocessing::Preprocessing(const Step& step, Runner& runner, StepContext& context)
    : step_(step),
      runner_(runner),
      context_(context),
      path_(join_path(step.command.cwd, step.source)) {
  const Words& argv = step.command.argv;
  for (size_t i = 0; i < argv.size(); ++i) {
    if (argv[i] == "-o" && i + 1 < argv.size()) {
      output_ = argv[++i];
    } else if (argv[i] == "-D" && i + 1 < argv.size()) {
      flags_.push_back("-D" + argv[++i]);
    } else if (argv[i] != step.source && !argv[i].starts_with("-frandom-seed=")) {
      flags_.push_back(argv[i]);
    }
  }
  if (step.outputs.empty() || output_ != join_path(step.work_folder, step.outputs.front()) ||
      std::ranges::count(argv, step.source) != 1 || !is_plain_name(step.source) ||
      !are_known_preprocessor_options(flags_) || !runs_gcc(step.command)) {
    throw Error("it needs gcc, known options and a source with a plain name");
  }
  identity_ = identity_at(path_).value_or(FileIdentity());
  text_ = try_read_file(path_).value_or("");
  const std::optional<DividedSource> source = divide_source(text_);
  if (!source) throw Error("its includes do not all come before its code");
  source_ = *source;
}

Words Preprocessing::flags(bool for_any_name) const {
  Words words = flags_;
  std::erase_if(words, [](const std::string& word) { return !temporary_folder_in(word).empty(); });
  const std::string option = fmt::format("-D{}=", kExtensionName);
  if (for_any_name) std::erase_if(words, [&](auto& word) { return word.starts_with(option); });
  return words;
}

// The cache gives some folders stable names in a key, but the kept output has their real ones.
Step Preprocessing::key(bool for_any_name) const {
  Hasher hasher;
  for (const std::string& flag : flags(for_any_name)) hasher.add_field(flag);
  hasher.add_field(fmt::format("{} {}", kShortcutsVersion, for_any_name));
  hasher.add_field(source_.head);
  if (source_.may_look_beside)
    hasher.add_field(step_.source.substr(0, step_.source.rfind('/') + 1));
  if (marks_current_folder(flags_)) hasher.add_field(step_.command.cwd);
  Step key = step_;
  key.command.argv = flags(for_any_name) + Words{"-DHEAD=" + hasher.finish().hex()};
  return key;
}

std::string Preprocessing::run_gcc(const Words& flags, std::string_view input, StepResult& result) {
  // The output's name stays, since later steps know what made it by that name.
  Step step = step_;
  step.source = output_ + ".part" + std::string(extension_of(step_.source));
  write_file(step.source, input);
  step.command.argv = flags + Words{step.source, "-o", output_};
  result = runner_.run(step, context_);
  add_usage(usage_, result.outcome.usage);
  if (!result.outcome.status.ok() || !result.outcome.err.empty()) {
    context_.keep_failure("kept-includes", result.outcome);
    throw Error("the preprocessor has something to say");  // Its messages would name wrong files.
  }
  if (!result.accesses) throw Error("the preprocessor cannot be watched");
  return read_file(output_);
}

std::string Preprocessing::whole_output(const KeptHead& head, StepResult& result) {
  const std::string name = '"' + step_.source + '"';
  const std::string marker = fmt::format("\n# {} {}\n", head.next_line, name);
  const size_t head_lines = std::ranges::count(source_.head, '\n');
  if (head.next_line > head_lines + 1) throw Error("a header is included below the head");
  Words flags;
  for (size_t i = 0; i < flags_.size(); ++i) {
    if (flags_[i] == "-include") {
      ++i;  // The table already has that header's macros.
    } else {
      flags.push_back(flags_[i]);
    }
  }
  const std::string output =
      run_gcc(flags,
              fmt::format("{}{}{}{}", head.table, marker,
                          std::string(head_lines + 1 - head.next_line, '\n'), source_.rest),
              result);
  const size_t at = output.find(marker);
  if (at == std::string::npos) throw Error("the preprocessor's output is unfamiliar");
  const std::string_view rest = std::string_view(output).substr(at + marker.size());
  if (!headers_entered(rest, "/").empty()) throw Error("a header is included below the head");
  return replace_all(head.output, kAnySource, name).append(rest);
}

StepResult Preprocessing::finish(const KeptHead& head) {
  StepResult result;
  write_file(output_, whole_output(head, result));
  if (identity_at(path_) != identity_) throw Error("the source has changed");
  result.accesses->read.push_back(step_.source);
  result.accesses->note_identity(step_.source, identity_);
  return result;
}

Accesses Preprocessing::without_source(Accesses accesses) const {
  std::erase(accesses.read, step_.source);
  std::erase(accesses.resolved, step_.source);
  accesses.identities.erase(step_.source);
  return accesses;
}

bool Preprocessing::check_headers(const Accesses& accesses) {
  bool serves_any_name = true;
  const auto check = [&](std::string_view text) {
    poisoned_ = poisoned_ + names_poisoned_in(text);
    serves_any_name &= !contains(text, kExtensionName);
  };
  check(source_.head);
  headers_read_ = files_in(without_source(accesses), step_.command.cwd);
  check(join(flags(true), " "));
  for (const std::string& path : accesses.read) {
    if (path == step_.source || is_one_of(base_name(path), {"cc1", "cc1plus"})) continue;
    check(try_read_file(join_path(step_.command.cwd, path)).value_or(""));
  }
  return serves_any_name;
}

KeptHead Preprocessing::take_head(bool for_any_name) {
  const std::string plain = read_file(output_);
  const Substitution restores_plain(output_, "");
  if (identity_at(path_) != identity_) throw Error("the source has changed");

  KeptHead head;
  std::string_view start;
  for_each_line_marker(plain, [&](const LineMarker& marker) {
    if (!marker.returns || marker.quoted != step_.source) return;
    start = {plain.data(), marker.line.data() + marker.line.size() + 1};
    head.next_line = parse_number<size_t>(split_fields(marker.line)[1]).value_or(0);
  });
  const std::string name = '"' + step_.source + '"';
  head.output = replace_all(start, name, kAnySource);
  const std::vector<Entered> headers = headers_entered(start, step_.command.cwd);
  if (head.next_line == 0 || has_outside_markers(start, name) ||
      std::ranges::count(headers, identity_, &Entered::file) != 0) {
    throw Error("a header uses the source or its name");
  }

  for (const std::string& flag : flags_) {
    const std::string folder = temporary_folder_in(flag);
    if (!folder.empty() && contains(start, folder)) throw Error("it includes a temporary file");
  }

  // The head alone lies in another folder, so it must be seen to reach the same headers. Those may
  // not use what tells the two apart, in any spelling.
  Words options = flags(for_any_name);
  if (source_.may_look_beside) options.insert(options.begin() + 1, {"-iquote", folder_of(path_)});
  const std::string alone = fmt::format(
      "# 1 \"poison\" 3\n#pragma GCC poison __BASE_FILE__ __TIMESTAMP__ {}\n# 1 "
      "\"head\"\n{}__COUNTER__\n",
      for_any_name ? kExtensionName : "",
      source_.head.substr(source_.head.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0));
  StepResult run;
  const std::string history = run_gcc(options + Words{"-dD"}, alone, run);
  if (headers_entered(history, step_.command.cwd) != headers ||
      files_in(*run.accesses, step_.command.cwd) != headers_read_) {
    throw Error("its headers depend on the file that includes them");
  }
  const std::string table =
      make_macro_table(history, run_gcc(options + Words{"-dM"}, alone, run), poisoned_);

  // gcc writes a marker when it passes from a system header's token to another's, so the last one
  // counts.
  Words fitting;
  for (const char* last_token : {"# 1 \"macros\"\n; ;\n", "# 1 \"macros\" 3\n; ;\n"}) {
    head.table = table + last_token;
    if (whole_output(head, run) == plain) fitting.push_back(head.table);
  }
  if (fitting.size() != 1) throw Error("they are not seen to give the plain output again");
  head.table = fitting.front();
  return head;
}

}  // namespace cubake::kept_includes
