// A C or C++ source is compiled as it is, after a precompiled header made of its preamble, which it
// then includes again to no effect. The preprocessor, run with the header and without, proves that
// the same code follows, and gives the depfile.

#include <fmt/format.h>

#include <cctype>
#include <span>
#include <utility>

#include "shortcut/own_errors.h"
#include "shortcut/precompiled_header/precompiled_header.h"
#include "shortcut/precompiled_header/repetition.h"
#include "shortcut/shared_start/grouping.h"
#include "shortcut/shared_start/source_compile.h"
#include "support/error.h"
#include "system/installer_folders.h"

namespace cubake {
namespace {

constexpr std::string_view kAnySource = "source";

Words without_macros(const Words& flags, const Words& options) {
  Words kept;
  for (size_t i = 0; i < flags.size(); ++i) {
    const std::string flag =
        flags[i] == "-D" && i + 1 < flags.size() ? "-D" + flags[++i] : flags[i];
    if (!flag.starts_with("-D") || !has_word(options, flag)) kept.push_back(flag);
  }
  return kept;
}

bool has_name(std::string_view text, std::string_view name) {
  const auto is_in_name = [&](size_t at) {
    return at < text.size() &&
           (std::isalnum(static_cast<unsigned char>(text[at])) != 0 || text[at] == '_');
  };
  for (size_t at = 0; (at = text.find(name, at)) != std::string_view::npos; ++at) {
    if (!is_in_name(at - 1) && !is_in_name(at + name.size())) return true;
  }
  return false;
}

// Under -g, gcc's second line names the current folder. A precompiled header does not hold it.
std::string read_preprocessed(const std::string& path) {
  std::string text = read_file(path);
  const size_t begin = text.find('\n') + 1;
  const std::string_view line =
      std::string_view(text).substr(begin, text.find('\n', begin) - begin);
  if (line.starts_with("# 1 \"") && line.ends_with("//\"")) text.erase(begin, line.size() + 1);
  return text;
}

// The name that a file has in the header is then no longer one to which the map applies.
bool maps_relative_names(const std::string& flag) {
  return flag.starts_with("-f") && contains(flag, "-prefix-map=") &&
         !contains(flag, "-prefix-map=/");
}

// Leaves out the precompiled header, and the pragmas that are repeated after it.
std::string_view after_command_line(std::string_view text, std::string_view source) {
  const size_t header = text.find("\n#pragma GCC pch_preprocess ");
  const size_t begin = text.find(fmt::format("\n# 1 \"{}\"\n", source), header);
  if (begin == std::string_view::npos) throw Error("the preprocessor's output is unfamiliar");
  return text.substr(begin);
}

struct SourceHeader : PrecompiledHeader {
  using PrecompiledHeader::PrecompiledHeader;

  Words macros;  ///< The `-D` options that it was made with.
  bool lacks_macro_headers = false;
};

class SourceFile : public SharingFile {
 public:
  explicit SourceFile(SharingStep& current)
      : current_(current),
        preamble_(current.member.preamble),
        line_(read_compile_line(current.step.command, current.step.source).value_or(CompileLine{})),
        own_(current.step.work_folder, "start-"),
        here_(current.step.command.cwd + "/./") {
    const Step preprocessing = preprocessing_of(current.step, {"-dD"}, own_ / "source.ii");
    StepResult plain = current.run_extra(preprocessing.command.argv, "it does not preprocess");
    accesses_ = std::move(plain.accesses);
    has_messages_ = !plain.outcome.err.empty();
    const auto is_precompiled = [&](const std::string& path) {
      return exists(join_path(current.step.command.cwd, path) + ".gch");
    };
    // It may lie in a folder of its own, where the header itself was looked for in vain.
    if (accesses_ && std::ranges::any_of(accesses_->read + accesses_->absent, is_precompiled)) {
      throw Error("the build has one of its own");
    }
    text_.emplace(read_preprocessed(own_ / "source.ii"));
    language_ = contains(text_->text(), "\n#define __cplusplus ") ? "c++" : "c";
    // The shared header is in another folder, so it needs full paths where the source has relative
    // ones.
    if (!current.step.source.starts_with('/')) {
      if (std::ranges::any_of(line_.flags, maps_relative_names) || contains(text_->text(), here_)) {
        throw Error("its headers would get other names");
      }
      line_.flags.push_back("-ffile-prefix-map=" + here_ + "=");
    }
  }

  const PreprocessedText& text() const override { return *text_; }

  std::unique_ptr<ParsedStart> parse_start(size_t count, const Words& late,
                                           const TemporaryFolder& folder) override {
    if (!current_.opening.empty()) {
      leave_out_macro_headers(count);
      if (const std::optional<Words> unused = unused_macros(count)) {
        if (auto header = precompile(count, late + *unused + own_macros_, folder)) return header;
      }
      leave_out_macro_headers(0);
      if (current_.wants_only_kept) return nullptr;
    }
    // A header that is kept should also serve the extensions of other names.
    for (const std::string& option : current_.member.options) {
      if (current_.uses_kept_headers() && macro_in(option) == "TORCH_EXTENSION_NAME" &&
          !has_word(late, option)) {
        if (auto header = precompile(count, late + Words{option}, folder)) return header;
      }
    }
    return precompile(count, late, folder);
  }

  std::optional<StepResult> finish(ParsedStart& start) override {
    const auto& header = dynamic_cast<const SourceHeader&>(start);
    leave_out_macro_headers(header.lacks_macro_headers ? header.count : 0);
    if (!begins_with(header) || !rest_is_unchanged(header)) return std::nullopt;
    std::optional<StepResult> result = header.compile(
        line_.flags + Words{"-c", "-x", language_, current_.step.source, "-o", line_.object},
        current_);
    if (!result) return std::nullopt;
    result->outcome.err = with_own_names(result->outcome.err, header.path());
    result->failure_is_certain = is_plain_mistake_in(current_.step.source, result->outcome);
    result->accesses =
        result->accesses ? with_own_accesses(std::move(*result->accesses)) : std::nullopt;
    return result;
  }

 private:
  // The source then reads those among its first `count` items after the precompiled header. As with
  // a late option, the shared text must be the same without their macros, and must not set them.
  void leave_out_macro_headers(size_t count) {
    const Preamble& all = current_.member.preamble;
    preamble_ = count > 0 ? without_macro_headers(all) : all;
    macro_headers_ = own_macros_ = {};
    for (const PreambleItem& item : std::span(all).first(count)) {
      if (item.macro_header.empty()) continue;
      macro_headers_.push_back(item.macro_header);
      for (const std::string_view line : split(item.text, '\n')) {
        if (const std::string_view name = macro_of(line); !name.empty())
          own_macros_.push_back("-D" + std::string(name));
      }
    }
  }

  // The `-D` options that the first `count` items do not name. gcc turns a header down even for a
  // name in lines that it skipped, and only `-dU` shows one that was pasted together. Nothing if
  // the macro headers cannot be left out, because a message or an error may depend on their place.
  std::optional<Words> unused_macros(size_t count) {
    write_file(own_ / "uses.h", header_text(count));
    Step alone = current_.step;
    alone.command.argv =
        line_.flags + Words{"-E", "-dU", "-x", language_, own_ / "uses.h", "-o", own_ / "uses.ii"};
    const Outcome outcome = current_.setup.plain.run(alone, current_.context).outcome;
    add_usage(current_.usage, outcome.usage);
    if (!outcome.status.ok() ||
        (!macro_headers_.empty() && (has_messages_ || !outcome.err.empty())))
      return std::nullopt;
    const std::string uses = read_file(own_ / "uses.ii");
    Words unused = current_.member.options;
    std::erase_if(unused, [&](const std::string& option) {
      return macro_in(option).empty() || touches_macro(uses, macro_in(option));
    });
    for (const auto& path : text_->files_before(preamble_[count - 1].place)) {
      if (unused.empty()) break;
      if (has_word(macro_headers_, path)) continue;
      const std::string text =
          try_read_file(join_path(current_.step.command.cwd, path)).value_or("");
      std::erase_if(unused,
                    [&](const std::string& option) { return has_name(text, macro_in(option)); });
    }
    return unused;
  }

  std::unique_ptr<ParsedStart> precompile(size_t count, const Words& late,
                                          const TemporaryFolder& folder) {
    const Words flags = without_macros(line_.flags, late);
    TextCheck check = shorten_to_pass(count);
    std::string start = start_of(count);
    const auto recipe = [&](std::string_view header) {
      return PrecompiledHeader::Recipe{flags, language_, header, start, check};
    };
    // A header from the cache has already passed these checks.
    if (is_touched(late, start) ||
        !PrecompiledHeader::is_kept(recipe(header_text(count)), current_)) {
      if (current_.wants_only_kept) return nullptr;
      std::string header_start;
      while (!try_header(flags, count, header_start)) {
        if (size_of(count) < kSmallestStart) throw Error("a shared header has no include guard");
        check = shorten_to_pass(count);
      }
      start = start_of(count);
      if (header_start != start || is_touched(late, start)) {
        if (!late.empty() || !macro_headers_.empty()) return nullptr;
        throw Error("the shared headers depend on the file that includes them");
      }
    }
    auto header = std::make_unique<SourceHeader>(recipe(header_text(count)), folder, current_);
    header->count = count;
    header->digest = digest_of(start);
    header->lacks_macro_headers = !macro_headers_.empty();
    take_options(flags, header->macros);
    std::erase_if(header->macros,
                  [](const std::string& option) { return macro_in(option).empty(); });
    return header;
  }

  std::string start_of(size_t count) const {
    return text_->start(preamble_[count - 1].place, kAnySource, macro_headers_);
  }

  size_t size_of(size_t count) const {
    return count == 0 ? 0 : text_->end_of(preamble_[count - 1].place);
  }

  std::string header_text(size_t count) const { return header_of(preamble_, count, here_); }

  // Lowers `count` to leave out the items that the check refuses.
  TextCheck shorten_to_pass(size_t& count) const {
    while (true) {
      TextCheck check(text_->text().substr(0, size_of(count)), language_ == "c");
      const std::optional<Refusal>& refusal = check.refusal();
      if (!refusal) return check;
      while (size_of(count) > refusal->offset) --count;
      if (size_of(count) < kSmallestStart) throw Error("the shared headers have " + refusal->what);
      while (size_of(count - 1) == size_of(count)) --count;
    }
  }

  // Preprocesses the header twice over. If the second round has an effect, lowers `count` to leave
  // out the item that has it. Otherwise gives the text of the first round.
  bool try_header(const Words& flags, size_t& count, std::string& start) {
    const std::string header = header_text(count);
    write_file(own_ / "twice.h", header + header);
    current_.run_extra(
        flags + Words{"-E", "-dD", "-x", language_, own_ / "twice.h", "-o", own_ / "twice.ii"},
        "the shared headers do not preprocess by themselves");
    const PreprocessedText twice(
        replace_all(read_preprocessed(own_ / "twice.ii"), '"' + here_, "\""));
    const size_t lines = last_line_in_header(preamble_, count - 1);
    const size_t middle = twice.end_of({lines});
    const auto is_idle_until = [&](size_t end) {
      return changes_nothing(twice.text().substr(0, middle),
                             twice.text().substr(middle, end - middle));
    };
    if (is_idle_until(twice.text().size())) {
      start = twice.start({lines}, kAnySource);
      return true;
    }
    size_t good = 0;
    while (good + 1 < count &&
           is_idle_until(twice.end_of({lines + last_line_in_header(preamble_, good)}))) {
      ++good;
    }
    while (good > 1 && size_of(good - 1) == size_of(good)) --good;
    count = good;
    return false;
  }

  static bool is_touched(const Words& options, std::string_view start) {
    return std::any_of(options.begin(), options.end(), [&](const std::string& option) {
      return !macro_in(option).empty() && touches_macro(start, macro_in(option));
    });
  }

  bool begins_with(const SourceHeader& header) const {
    Words late = current_.member.options;
    for (const std::string& macro : header.macros) {
      if (std::erase(late, macro) == 0) return false;
    }
    const std::string start = start_of(header.count);
    return digest_of(start) == header.digest && !is_touched(late + own_macros_, start);
  }

  // gcc does not restore all of its preprocessor's state. For example, it skips any `#pragma once`
  // file that has the same bytes as a precompiled one. False if gcc turns the header down.
  bool rest_is_unchanged(const SourceHeader& header) {
    const std::string_view rest = text_->text().substr(size_of(header.count));
    header.check_rest(rest);
    // gcc forgets where an option defined a macro, which its warning of a second definition shows.
    if (has_messages_ && (header.lacks_macro_headers || is_touched(current_.member.options, rest)))
      throw StartMismatch("its preprocessor's messages could differ");
    const std::string output = own_ / "rest.ii";
    const std::optional<StepResult> result =
        header.compile(line_.flags + Words{"-E", "-dD", "-fpch-preprocess", "-x", language_,
                                           current_.step.source, "-o", output},
                       current_);
    if (!result) return false;
    add_usage(current_.usage, result->outcome.usage);
    if (!result->outcome.status.ok() ||
        (header.lacks_macro_headers && header.has_more_messages(*result)) ||
        placed_code(after_command_line(read_file(output), text_->source()), here_) !=
            placed_code(rest, here_)) {
      if (!result->outcome.status.ok())
        current_.context.keep_failure(current_.shortcut, result->outcome);
      throw StartMismatch("it would preprocess differently");
    }
    return true;
  }

  std::optional<Accesses> with_own_accesses(Accesses compile) const {
    std::optional<Accesses> all = accesses_;
    if (!all) return all;
    std::erase_if(compile.read, [&](const std::string& path) { return path.starts_with(here_); });
    const auto identities = std::exchange(compile.identities, {});
    all->merge(compile);
    for (const auto& [path, identity] : identities) {
      const std::string own_path = replace_all(path, here_, "");
      if (all->identities.contains(own_path) || has_word(compile.read, path))
        all->note_identity(own_path, identity);
    }
    return all;
  }

  // A chain of includes ends at a line of the header, and below that at the command line.
  std::string with_own_names(std::string messages, const std::string& header) const {
    for (size_t at = 0; (at = messages.find(header + ':', at)) != std::string::npos; ++at) {
      const size_t digits = at + header.size() + 1;
      const size_t end =
          std::min(messages.find_first_not_of("0123456789", digits), messages.size());
      const size_t line = parse_number<size_t>(messages.substr(digits, end - digits)).value_or(0);
      size_t index = 0;
      while (index + 1 < preamble_.size() && last_line_in_header(preamble_, index) < line) ++index;
      const PreambleItem& item = preamble_[index];
      const size_t own_line = item.place.back() + line - last_line_in_header(preamble_, index);
      messages.replace(at, end - at, fmt::format("{}:{}", item.file, own_line));
    }
    return replace_all(messages, here_, "");
  }

  SharingStep& current_;
  Preamble preamble_;
  Words macro_headers_;  ///< Those that `preamble_` is without.
  Words own_macros_;     ///< Theirs, as `-D` options.
  CompileLine line_;
  TemporaryFolder own_;
  std::string here_;
  std::optional<Accesses> accesses_;
  std::optional<PreprocessedText> text_;
  std::string language_;
  bool has_messages_ = false;  ///< From its plain preprocessing.
};

class SourcePrecompiling : public Method {
 public:
  std::string name() const override { return "precompiled-header"; }
  double making_cost() const override { return kPrecompilingCost; }
  double share_left() const override { return 0.55; }
  // A header is tied to the files that it was made from, and an isolated build deletes its own.
  bool can_keep(const Step& step) const override {
    return std::ranges::none_of(include_folders_of(step), [](const std::string& folder) {
      return lies_in(is_temporary_environment, folder);
    });
  }

  std::optional<Member> describe(const Plan& /*plan*/, const Step& step) const override {
    const std::optional<CompileLine> line = read_compile_line(step.command, step.source);
    const std::string extension(extension_of(step.source));
    if (!line || !is_one_of(extension, {".c", ".cc", ".cpp", ".cxx", ".c++", ".C"})) {
      return std::nullopt;
    }
    Member member{.preamble = read_preamble(step.source, step.command.cwd)};
    Words flags = take_options(line->flags, member.options);
    std::erase_if(flags,
                  [](const std::string& flag) { return flag.starts_with("-frandom-seed="); });
    member.family = family_of(step, flags + Words{extension == ".c" ? "c" : "c++"}, member.options);
    return member;
  }

  bool is_large(const SharingStep& current, size_t count) const override {
    return has_large_preamble(current.step, current.member.preamble, count);
  }

  std::unique_ptr<SharingFile> open(SharingStep& current) override {
    return std::make_unique<SourceFile>(current);
  }
};

}  // namespace

std::unique_ptr<Sharing> share_compiles(const SharingSetup& setup) {
  return share_by(std::make_unique<SourcePrecompiling>(), setup);
}

}  // namespace cubake
