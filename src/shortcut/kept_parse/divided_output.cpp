#include "shortcut/kept_parse/divided_output.h"

#include <cctype>
#include <map>

#include "shortcut/dropping/place.h"
#include "shortcut/preamble/cuts.h"
#include "shortcut/precompiled_header/unnamed_namespaces.h"
#include "support/error.h"

namespace cubake::kept_parse {
namespace {

constexpr std::string_view kAnySource = "\"cubake0kept0source\"";
constexpr std::string_view kAnyModule = "cubake0kept0module";
/// cudafe++ numbers the names that it makes up, as in `__T7`.
constexpr std::string_view kMadeUp = "__T";

/// Each such name, with the line up to its first use.
std::map<std::string_view, std::string_view> made_up_names(std::string_view text) {
  std::map<std::string_view, std::string_view> names;
  for (size_t at = 0; (at = text.find(kMadeUp, at)) != std::string_view::npos; ++at) {
    const size_t end = text.find_first_not_of("0123456789", at + kMadeUp.size());
    if (end == at + kMadeUp.size()) continue;
    const size_t line = text.rfind('\n', at) + 1;
    names.emplace(text.substr(at, end - at), text.substr(line, at - line));
  }
  return names;
}

std::string with_numbers_changed(std::string_view text, std::string_view put_before,
                                 bool keeps_digits) {
  std::string result;
  size_t done = 0;
  for (size_t at = 0; (at = text.find(kMadeUp, done)) != std::string_view::npos;) {
    at += kMadeUp.size();
    result.append(text, done, at - done);
    const size_t end = std::min(text.find_first_not_of("0123456789", at), text.size());
    if (end != at) result += put_before;
    done = keeps_digits ? at : end;
  }
  return result.append(text, done);
}

// An alias or a typedef leaves no trace in the code, so its number does not matter. Those in the
// rest have to be its own, because another start numbers its names in another way.
void check_made_up_names(std::string_view start, std::string_view rest) {
  const auto in_rest = made_up_names(rest);
  if (in_rest.empty()) return;
  const auto in_start = made_up_names(start);
  for (const auto& [name, before] : in_rest) {
    const std::string_view statement = before.substr(before.find_last_of(";{}") + 1);
    if (in_start.contains(name) || before.ends_with('"') ||
        !(statement.ends_with("namespace ") || trim(statement).starts_with("typedef "))) {
      throw Error("cudafe++ has numbered a name in it");
    }
  }
}

// They differ between a full and a reduced run, and the host compile's key would differ too.
size_t after_blanks(std::string_view text, size_t cut) {
  const size_t next = text.find_first_not_of(" \n", cut);
  return cut != 0 && next != std::string_view::npos && next > cut && text[next] == '#' ? next - 1
                                                                                       : cut;
}

}  // namespace

DividedOutput::DividedOutput(std::string text, const DividedInput& input)
    : text_(std::move(text)),
      cut_(after_blanks(text_, cut_in_host_text(text_, input.text(), input.cut()))),
      source_('"' + std::string(input.text().source()) + '"'),
      module_id_(module_id_in(text_)) {
  if (cut_ == 0 || module_id_.empty()) throw Error("cudafe++'s output is unfamiliar");
  const std::string_view start = std::string_view(text_).substr(0, cut_);
  check_made_up_names(start, rest());
  const std::string_view last_line = trim(start).substr(trim(start).rfind('\n') + 1);
  if (last_line.starts_with("#pragma") && !contains(input.text().text(), last_line)) {
    throw Error("cudafe++ has put a pragma of its own after the headers");
  }
  static_cast<void>(dropping::Tokens(rest()));  // It throws if a bracket spans the cut.

  std::string own;
  dropping::Place place(start);
  std::string_view file;
  bool is_own = true;
  for (const std::string_view line : split_fields(start, "\n")) {
    place.move_to(static_cast<size_t>(line.data() - start.data()));
    if (place.file().data() != file.data()) {
      file = place.file();
      is_own = !input.is_library_file(file.substr(1, file.size() - 2));
    }
    if (is_own && !line.starts_with("# ") && !trim(line).empty()) own.append(trim(line)) += '\n';
  }
  own_lines_ = digest_of(with_numbers_changed(without_names(own), "", false));
}

std::string DividedOutput::without_names(std::string_view text) const {
  return replace_all(replace_all(text, source_, kAnySource), module_id_, kAnyModule);
}

std::string DividedOutput::start_to_keep() const {
  return without_names(std::string_view(text_).substr(0, cut_));
}

std::string DividedOutput::after(std::string_view kept_start) const {
  // With a zero in front, no number is one of the start's.
  return replace_all(replace_all(kept_start, kAnySource, source_), kAnyModule, module_id_) +
         with_numbers_changed(rest(), "0", true);
}

}  // namespace cubake::kept_parse
