// The pieces that declarations are made of: names, argument lists, attributes and constraints.

#include "shortcut/dropping/declaration.h"
#include "support/text.h"

namespace cubake::dropping {

bool DeclarationReader::opens_angles(Index at) const {
  if (tokens_[at] != '<') return false;
  const Word before = tokens_[at - 1];
  if (!is_name(before)) return before == kTemplate || before == kCast;
  return (known_[before] & kAsTemplate) != 0 || tokens_[at - 2] == kTemplate;
}

Index DeclarationReader::after_angles(Index open) const {
  size_t depth = 1;
  for (Index at = open + 1; depth <= kDeepestNesting; at = tokens_.after(at)) {
    const Word word = tokens_[at];
    if (word == kEnd || word == ';' || word == ')' || word == ']' || word == '}') break;
    if (opens_angles(at)) ++depth;
    if (word == '>' && --depth == 0) return at + 1;
  }
  return kNone;
}

Index DeclarationReader::step(Index at) const {
  return opens_angles(at) ? after_angles(at) : tokens_.after(at);
}

Index DeclarationReader::after_attributes(Index at) const {
  while (true) {
    if (tokens_[at] == kAttribute) {
      at = tokens_.after(at + 1);
    } else if (tokens_[at] == '[' && tokens_[at + 1] == '[') {
      at = tokens_.after(at);
    } else {
      return at;
    }
  }
}

std::vector<Range> DeclarationReader::split_list(Range list) const {
  std::vector<Range> items;
  Index begin = list.begin;
  Index at = begin;
  for (; at < list.end; at = step(at)) {
    if (tokens_[at] != ',') continue;
    items.push_back({begin, at});
    begin = at + 1;
  }
  if (at != list.end) return {};
  if (begin < at) items.push_back({begin, at});
  return items;
}

Index DeclarationReader::semicolon_from(Index at) const {
  while (at < limit_ && tokens_[at] != ';') at = tokens_.after(at);
  return at < limit_ ? at : kNone;
}

/// `at` follows the keyword of a requires-clause.
Index DeclarationReader::after_constraint(Index at) const {
  while (at < limit_) {
    if (tokens_[at] == kRequires) {
      at = tokens_.after(tokens_[at + 1] == '(' ? tokens_.after(at + 1) : at + 1);
    } else if (is_name(tokens_[at]) || tokens_[at] == kScope) {
      const Name name = read_name(at);
      if (name.end == kNone) return kNone;
      const bool is_builtin = tokens_[name.end] == '(' && name.arguments.empty();
      at = is_builtin ? tokens_.after(name.end) : name.end;
    } else {
      at = tokens_.after(at);
    }
    if ((tokens_[at] != '&' && tokens_[at] != '|') || tokens_[at + 1] != tokens_[at]) return at;
    at += 2;
  }
  return kNone;
}

/// Stops at `operator`, and at the `*` of a pointer to member.
DeclarationReader::Name DeclarationReader::read_name(Index at) const {
  Name name;
  name.qualifier = {at, at};
  if (tokens_[at] == kScope) name.qualifier.end = ++at;
  while (true) {
    if (tokens_[at] == kTemplate || tokens_[at] == '~') ++at;
    name.last = at;
    name.arguments = {};
    if (tokens_[at] == kOperator || tokens_[at] == '*') break;
    if (!is_name(tokens_[at])) return {};
    if (tokens_[++at] == '<') {
      const Index end = after_angles(at);
      if (end == kNone) return {};
      name.arguments = {at + 1, end - 1};
      at = end;
    }
    if (tokens_[at] != kScope) break;
    name.qualifier.end = ++at;
  }
  name.end = at;
  return name;
}

/// Tells `T f(A);` from the variable `T v(a);`. In doubt, false.
bool DeclarationReader::are_parameters(Range list) const {
  if (list.empty()) return true;
  Index at = after_attributes(list.begin);
  const Word first = tokens_[at];
  if (first == kQualifier || first == kClassKey || first == kEnum || first == kEllipsis)
    return true;
  if (first == kBuiltinType || first == kVoid) {
    return tokens_[at + 1] != '(' && tokens_[at + 1] != '{';
  }
  const Name name = read_name(at);
  if (name.end == kNone) return false;
  at = name.end;
  if (is_name(tokens_[at]) || tokens_[at] == kQualifier) return true;
  const auto known = known_[tokens_[name.last]];
  if (tokens_[at] == '(' || tokens_[at] == '{') return false;
  if ((known & kAsType) != 0 && (known & kAsValue) == 0) return true;
  while (tokens_[at] == '*' || tokens_[at] == '&') ++at;
  return at > name.end && (at == list.end || tokens_[at] == ',');
}

void DeclarationReader::note_attributes(Range attributes, Declaration& result) const {
  for (Index at = attributes.begin; at < attributes.end; ++at) {
    if (!is_name(tokens_[at])) continue;
    std::string_view name = tokens_.vocabulary().spelling(tokens_[at]);
    if (name.size() > 4 && name.starts_with("__") && name.ends_with("__")) {
      name = name.substr(2, name.size() - 4);
    }
    if (name == "global") result.is_kernel = true;
    if (is_one_of(name, {"global", "device", "constant", "shared", "managed"})) {
      result.on_device = true;
    }
    if (is_one_of(name, {"used", "retain", "constructor", "destructor", "alias", "ifunc", "weakref",
                         "section", "externally_visible", "target_clones"})) {
      result.is_emitted = true;
    }
  }
}

}  // namespace cubake::dropping
