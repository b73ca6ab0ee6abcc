#include "shortcut/dropping/host_bodies.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "shortcut/dropping/blanker.h"
#include "shortcut/dropping/effects.h"
#include "shortcut/dropping/place.h"
#include "support/error.h"
#include "support/text.h"

namespace cubake::dropping {
namespace {

constexpr std::string_view kBodyMark = "\".body_taken_by_cubake ";

/// It has a launch, an attribute or one of nvcc's built-in traits, which cudafe++ rewrites.
bool needs_translation(const Tokens& tokens, Range body) {
  for (Index at = body.begin; at < body.end; ++at) {
    const Word word = tokens[at];
    if (word == kAttribute || (word == kOtherPunctuation && tokens[at + 1] == '<')) return true;
    if (is_name(word) && tokens.vocabulary().spelling(word).starts_with("__nv_")) return true;
  }
  return false;
}

/// A pragma, or a marker that enters or leaves a file, would stand in the result twice.
bool has_only_plain_markers(const Tokens& tokens, Range body) {
  const std::vector<Directive>& directives = tokens.directives();
  auto directive = std::partition_point(directives.begin(), directives.end(), [&](const auto& one) {
    return one.next_token < body.begin;
  });
  for (; directive != directives.end() && directive->next_token < body.end; ++directive) {
    if (kind_of(*directive) != DirectiveKind::kMarker) return false;
    const std::string_view flags = directive->line.substr(directive->line.rfind('"') + 1);
    if (starts_with_any(flags, {" 1", " 2"})) return false;
  }
  return true;
}

/// cudafe++ lays a body out anew, so a call that asks for its own line or column gets others than
/// in the header. This follows the names that do so, such as `source_location::current`.
class PositionReaders {
 public:
  explicit PositionReaders(const Tokens& tokens) : tokens_(tokens) {
    for (const char* name : {"__builtin_LINE", "__builtin_COLUMN", "__builtin_source_location"}) {
      names_.insert(tokens.vocabulary().find(name));
    }
  }

  /// Call it in the order of the text.
  void learn(const Entity& entity) {
    const bool is_function = entity.kind == Kind::kFunction;
    if (!is_function && entity.kind != Kind::kVariable && entity.kind != Kind::kOpaque) return;
    if (!calls_one(is_function ? entity.parameters : entity.tokens)) return;
    if (is_function && !entity.is_special) {
      names_.insert(entity.word);
    } else {
      has_unnamed_ = true;  // A constructor or a member's initialiser runs with no name given.
    }
  }

  bool may_be_in(Range body) const { return has_unnamed_ || calls_one(body); }

 private:
  bool calls_one(Range range) const {
    for (Index at = range.begin; at < range.end; ++at) {
      const bool is_call = tokens_[at + 1] == '(' || tokens_[at + 1] == '<';
      if (is_call && names_.contains(tokens_[at])) return true;
    }
    return false;
  }

  const Tokens& tokens_;
  std::set<Word> names_;
  bool has_unnamed_ = false;
};

/// The offset of the second `brace` from `at`, backward or forward, on the same line.
size_t second_brace(std::string_view text, size_t at, char brace) {
  const char stops[] = {brace, '\n', '\0'};
  for (int count = 0; count < 2; ++count) {
    at = brace == '{' ? text.substr(0, at).find_last_of(stops) : text.find_first_of(stops, at + 1);
    if (at == std::string_view::npos || text[at] != brace) throw Error("cudafe++ reshaped a mark");
  }
  return at;
}

}  // namespace

std::string HostBodies::take_out(std::string_view text) {
  const Tokens tokens(text);
  const Sources sources(tokens);
  const Outline outline(tokens, sources);
  const std::vector<bool> instantiates = find_instantiators(outline);
  Blanker blanker(tokens);
  Place place(text);
  PositionReaders positions(tokens);
  bodies_.clear();
  for (size_t id = 0; id < instantiates.size(); ++id) {
    const Entity& entity = outline.entities()[id];
    const Range body = entity.body;
    positions.learn(entity);
    if (entity.source != Source::kTorch || entity.in_template || instantiates[id] ||
        !runs_only_on_host(entity) || needs_translation(tokens, body) ||
        !has_only_plain_markers(tokens, body) || positions.may_be_in(body)) {
      continue;
    }
    // The loop stands in for the return statement.
    blanker.blank(body, fmt::format("{{for(;;){{__asm__({}{}\");}}}}", kBodyMark, bodies_.size()));
    const size_t begin = tokens.offset(body.begin);
    place.move_to(begin);
    bodies_.push_back(
        place.marker().append(text.substr(begin, tokens.offset(body.end - 1) + 1 - begin)));
  }
  return blanker.finish();
}

std::string HostBodies::put_back(std::string_view printed) const {
  std::string result;
  result.reserve(2 * printed.size());
  std::vector<bool> is_back(bodies_.size());
  Place place(printed);
  size_t done = 0;
  for (size_t at = printed.find(kBodyMark); at != std::string_view::npos;
       at = printed.find(kBodyMark, done)) {
    const std::string_view rest = printed.substr(at + kBodyMark.size());
    const size_t number = parse_number<size_t>(rest.substr(0, rest.find('"'))).value_or(kNone);
    const size_t begin = second_brace(printed, at, '{');
    if (number >= bodies_.size() || is_back[number] || begin < done) {
      throw Error("cudafe++ repeated a mark");
    }
    is_back[number] = true;
    result.append(printed.substr(done, begin - done)).append(bodies_[number]);
    done = second_brace(printed, at, '}') + 1;
    place.move_to(done);
    result += place.marker();
  }
  if (std::find(is_back.begin(), is_back.end(), false) != is_back.end()) {
    throw Error("cudafe++ lost a mark");
  }
  return result.append(printed.substr(done));
}

}  // namespace cubake::dropping
