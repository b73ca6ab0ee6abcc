#include "lazy/recipe/kernel_bodies.h"

#include <fmt/format.h>

#include <functional>

#include "shortcut/dropping/place.h"
#include "shortcut/dropping/tokens.h"

namespace cubake::lazy {
namespace {

using dropping::Index;
using dropping::Place;
using dropping::Tokens;

constexpr std::string_view kHashFunction =
    "constexpr __attribute__((device)) int __cubake_hash(const char* text) { unsigned hash = "
    "2166136261u; while (*text) hash = (hash ^ (unsigned char)*text++) * 16777619u; return "
    "(int)(hash >> 1); }";
// It differs for each instance of a template, and is a constant in all of them.
constexpr std::string_view kInstance = "__cubake_hash(__PRETTY_FUNCTION__)";

bool starts_global_attribute(const Tokens& tokens, Index at) {
  return tokens[at] == dropping::kAttribute && tokens[at + 1] == '(' && tokens[at + 2] == '(' &&
         tokens[at + 4] == ')' && tokens.spelling(at + 3) == "global";
}

// The opening brace of the body, or kNone for a declaration. Braces may also stand in a template
// argument or a constraint, where something has to follow them.
Index find_body(const Tokens& tokens, Index at) {
  bool has_parameters = false;
  for (; at < tokens.size(); at = tokens.after(at)) {
    const dropping::Word word = tokens[at];
    if (word == ';' || word == '}' || word == ')') break;
    has_parameters |= word == '(' && tokens[at - 1] != dropping::kAttribute;
    const dropping::Word next = tokens[tokens.after(at)];
    const bool is_continued = next < dropping::kLiteral && next != dropping::kEnd &&
                              contains("{>,&|)(.=", std::string(1, static_cast<char>(next)));
    if (word == '{' && has_parameters && !is_continued) return at;
  }
  return dropping::kNone;
}

std::uint32_t hash_of(std::string_view marker) {
  const Digest digest = digest_of(marker.substr(0, marker.rfind('"')));
  return digest.bytes[0] << 16 | digest.bytes[1] << 8 | digest.bytes[2];
}

// Loop pragmas go with their loops. The others may bear on what comes after the kernel.
std::string only_directives(std::string_view body) {
  std::string kept;
  for (const std::string_view line : split(body, '\n')) {
    const bool is_first = line.data() == body.data();
    if (!is_first) kept += '\n';
    if (!is_first && line.starts_with('#') &&
        (!line.starts_with("#pragma") || contains_any(line, {"diag", "pack"}))) {
      kept += line;
    }
  }
  return kept;
}

// Puts what follows at `offset` of `text` again.
std::string return_to(Place& place, std::string_view text, size_t offset) {
  place.move_to(offset);
  return place.marker() + std::string(offset - (text.rfind('\n', offset - 1) + 1), ' ');
}

struct NewBody {
  std::string before;
  bool keeps_text = false;
  std::string after;
};

std::string rewrite(std::string_view text, std::string_view preamble,
                    const std::function<NewBody(std::uint32_t place)>& choose) {
  const Tokens tokens(text);
  // The first line names the source, and has to stay the first.
  size_t copied = preamble.empty() ? 0 : text.find('\n') + 1;
  std::string result = std::string(text.substr(0, copied)).append(preamble);
  if (!preamble.empty()) result.append("\n").append(text.substr(0, copied));
  result.reserve(text.size() + text.size() / 16);
  Place place(text);
  for (Index at = 0; at < tokens.size(); ++at) {
    const Index open =
        starts_global_attribute(tokens, at) ? find_body(tokens, at) : dropping::kNone;
    if (open == dropping::kNone) continue;
    at = tokens.after(open) - 1;
    const size_t begin = tokens.offset(open) + 1;
    const size_t end = tokens.offset(at);
    const std::string_view body = text.substr(begin, end - begin);
    const std::string at_begin = return_to(place, text, begin);
    const NewBody chosen = choose(hash_of(place.marker()));
    result.append(text.substr(copied, begin - copied)).append(chosen.before);
    if (!chosen.before.empty()) result += at_begin;
    result += chosen.keeps_text ? std::string(body) : only_directives(body);
    if (!chosen.keeps_text || !chosen.after.empty()) {
      result.append(chosen.after).append(return_to(place, text, end));
    }
    copied = end;
  }
  return result.append(text.substr(copied));
}

std::string mark_without_instance(std::uint32_t place) {
  return fmt::format("asm volatile(\"{}{} 0\");", kEmptyMark, place);
}

}  // namespace

std::string with_empty_kernels(std::string_view text) {
  return rewrite(text, "", [](std::uint32_t) { return NewBody{}; });
}

std::string with_marked_kernels(std::string_view text) {
  return rewrite(text, kHashFunction, [](std::uint32_t place) {
    return NewBody{fmt::format(
        R"(constexpr int __cubake_instance = {}; asm volatile("{}{} %0" :: "n"(__cubake_instance));)",
        kInstance, kEmptyMark, place)};
  });
}

std::string with_only_kernel(std::string_view text, const Kernel& kernel, bool has_siblings) {
  return rewrite(text, has_siblings ? kHashFunction : "", [&](std::uint32_t place) {
    if (place != kernel.place) return NewBody{mark_without_instance(place)};
    if (!has_siblings) return NewBody{.keeps_text = true};
    // The other instances of a template never instantiate the branch that they discard.
    return NewBody{fmt::format("if constexpr ({} == {}) {{", kInstance, kernel.instance), true,
                   "} else { " + mark_without_instance(place) + " }"};
  });
}

}  // namespace cubake::lazy
