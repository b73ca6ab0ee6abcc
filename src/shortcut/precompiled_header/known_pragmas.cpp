#include "shortcut/precompiled_header/known_pragmas.h"

#include "shortcut/shared_start/known_commands.h"
#include "support/text.h"

namespace cubake {
namespace {

bool is_number(std::string_view word) { return parse_number<unsigned>(word).has_value(); }

// These belong to the statement after them.
bool is_openmp_statement(std::string_view name) {
  return is_one_of(name, {"parallel", "for", "simd", "sections", "section", "single", "master",
                          "task", "taskwait", "atomic", "critical", "barrier", "flush", "ordered"});
}

bool is_for_another_compiler(std::string_view name) {
  return is_one_of(name,
                   {"unroll", "nounroll", "hd_warning_disable", "clang", "region", "endregion"}) ||
         starts_with_any(name, {"nv_", "diag_"});
}

}  // namespace

bool KnownPragmas::Setting::push() {
  ++depth;
  return true;
}

bool KnownPragmas::Setting::pop() {
  if (depth == 0) return false;
  --depth;
  return true;
}

bool KnownPragmas::Setting::set(bool value) {
  if (depth == 0) is_set = value;
  return true;
}

bool KnownPragmas::read(std::string_view line) {
  if (starts_with_any(line, {"#define ", "#undef "})) return true;
  // cudafe++ keeps device code under `#if 0`.
  if (line == "#if 0" || line == "#endif") is_skipping_ = line != "#endif";
  if (is_skipping_) return true;
  Fields words = split_fields(line.substr(1), " \t(),");
  words.resize(std::max<size_t>(words.size(), 5));
  if (words[0] != "pragma") {
    return is_number(words[0]) || is_one_of(words[0], {"if", "ifdef", "endif", "include"});
  }
  words.erase(words.begin());
  if (words[0] == "GCC") return read_gcc(words);
  if (words[0] == "pack") return read_pack(words);
  if (words[0] == "omp") return is_openmp_statement(words[1]);
  return words[0] == "message" || is_for_another_compiler(words[0]);
}

bool KnownPragmas::read_gcc(const Fields& words) {
  const std::string_view name = words[1];
  const std::string_view action = words[2];
  if (name == "diagnostic") {
    // The header would lose a warning that a pragma turns on, and under -Werror with it the
    // failure.
    if (is_precompiled_ || action != "error") {
      return is_one_of(action, {"push", "pop", "ignored"}) ||
             (!is_precompiled_ && action == "warning");
    }
    return is_known_as_error(replace_all(words[3], "\"", ""));
  }
  if (name == "visibility") {
    return action == "push" ? visibility_.push() : action == "pop" && visibility_.pop();
  }
  if (name == "push_options") return target_.push();
  if (name == "pop_options") return target_.pop();
  if (name == "target") return !is_c_ && target_.set(true);
  return is_one_of(name, {"unroll", "ivdep"});
}

// A `push` with a name is left out, since one `pop` may then undo several.
bool KnownPragmas::read_pack(const Fields& words) {
  if (words[1] == "push") {
    return (words[2].empty() || is_number(words[2])) && words[3].empty() && pack_.push();
  }
  if (!words[2].empty()) return false;
  if (words[1] == "pop") return pack_.pop();
  return (words[1].empty() || is_number(words[1])) && pack_.set(!words[1].empty());
}

bool KnownPragmas::is_any_in_force() const {
  return std::ranges::any_of(std::initializer_list<Setting>{pack_, visibility_, target_},
                             [](const Setting& one) { return one.depth != 0 || one.is_set; });
}

}  // namespace cubake
