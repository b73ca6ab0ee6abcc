#include "shortcut/dropping/declaration.h"

namespace cubake::dropping {
namespace {

Index one_past(Index at) { return at == kNone ? kNone : at + 1; }

}  // namespace

std::string_view function_name(const Declaration& function, const Tokens& tokens) {
  if (is_name(tokens[function.name])) return tokens.vocabulary().spelling(tokens[function.name]);
  const std::string_view rest = tokens.text().substr(tokens.offset(function.name + 1));
  return rest.substr(0, rest.find_first_of(" \t\r\n(", 1));
}

DeclarationReader::DeclarationReader(const Tokens& tokens)
    : tokens_(tokens),
      known_(tokens.vocabulary().size()),
      final_(tokens.vocabulary().find("final")),
      override_(tokens.vocabulary().find("override")) {
  for (const std::string_view builtin : {"__make_integer_seq", "__type_pack_element"}) {
    known_[tokens.vocabulary().find(builtin)] |= kAsTemplate;
  }
}

Declaration DeclarationReader::read(Range rest, bool in_class, Word class_name) {
  limit_ = rest.end;
  in_class_ = in_class;
  class_name_ = class_name;
  Declaration result;
  Index end = read_any(rest.begin, result);
  if (end > limit_ || end <= rest.begin) {
    result = {};
    // Only a semicolon or a namespace says for certain that a new declaration starts.
    end = tokens_.after(rest.begin);
    while (end < limit_ && tokens_[end - 1] != ';' &&
           !(tokens_[end - 1] == '}' && tokens_[end] == kNamespace)) {
      end = tokens_.after(end);
    }
  }
  result.tokens = {rest.begin, end};
  learn(result);
  return result;
}

void DeclarationReader::learn(const Declaration& declaration) {
  const Kind kind = declaration.kind;
  const bool is_type = kind == Kind::kClass || kind == Kind::kEnumeration || kind == Kind::kAlias;
  if (is_name(tokens_[declaration.name])) {
    auto& known = known_[tokens_[declaration.name]];
    if (declaration.is_template && declaration.qualifier.empty()) known |= kAsTemplate;
    if (is_type) known |= kAsType;
    if ((kind == Kind::kVariable || kind == Kind::kFunction) && !declaration.is_special) {
      known |= kAsValue;
    }
  }
  const bool has_enumerators =
      kind == Kind::kEnumeration || tokens_[declaration.tokens.begin + 1] == kEnum;
  for (const Index name : declaration.other_names) {
    known_[tokens_[name]] |= has_enumerators ? kAsValue : kAsType;
  }
  if (kind != Kind::kOpaque) return;
  for (Index at = declaration.tokens.begin; at < declaration.tokens.end; at = tokens_.after(at)) {
    const Word next = tokens_[at + 1];
    if (next == '(' || next == ',' || next == ';' || next == '=') known_[tokens_[at]] |= kAsValue;
  }
}

Index DeclarationReader::read_any(Index at, Declaration& result) {
  if (tokens_[at] == kQualifier && tokens_[at + 1] == kTemplate) ++at;  // __extension__
  result.header = {at, at};
  while (tokens_[at] == kTemplate && tokens_[at + 1] == '<') {
    const bool is_empty = tokens_[at + 2] == '>';
    result.is_specialization |= is_empty;
    result.is_template |= !is_empty;
    // A template template parameter may be used before its list ends.
    for (Index inner = at + 2; inner < limit_ && tokens_[inner] != '{' && tokens_[inner] != ';';
         inner = tokens_.after(inner)) {
      const bool is_key = tokens_[inner + 1] == kClassKey || tokens_[inner + 1] == kTypename;
      if (tokens_[inner] == '>' && is_key) known_[tokens_[inner + 2]] |= kAsTemplate;
      if (tokens_[inner] == '>' && !is_key && tokens_[inner + 1] == kTemplate) break;
    }
    at = after_angles(at + 1);
    result.header.end = at;
    if (tokens_[at] == kRequires) at = after_constraint(at + 1);
  }
  if (tokens_[at] == kQualifier && tokens_[at + 1] == kUsing) ++at;
  switch (tokens_[at]) {
    case kUsing:
      return read_using(at + 1, result);
    case kStaticAssert:
      result.kind = Kind::kAssertion;
      return one_past(semicolon_from(at));
    case kConcept:
      result.kind = Kind::kAlias;
      result.name = at + 1;
      return one_past(semicolon_from(at));
    default:
      return read_specifiers(at, result);
  }
}

Index DeclarationReader::read_using(Index at, Declaration& result) const {
  const Index end = semicolon_from(at);
  if (end == kNone) return kNone;
  if (const Index equals = after_attributes(at + 1); tokens_[equals] == '=') {
    result.kind = Kind::kAlias;
    result.name = at;
    result.type = {equals + 1, end};
    return end + 1;
  }
  const Name name = read_name(tokens_[at] == kTypename ? at + 1 : at);
  if (name.end == kNone) return kNone;
  if (tokens_[name.last] != kOperator && after_attributes(name.end) != end) return kNone;
  result.kind = Kind::kUsingDeclaration;
  result.name = name.last;
  result.type = {at, end};
  return end + 1;
}

Index DeclarationReader::read_specifiers(Index at, Declaration& result) {
  bool has_type = false;
  while (at < limit_) {
    if (const Index end = after_attributes(at); end != at) {
      note_attributes({at, end}, result);
      at = end;
      continue;
    }
    const Word word = tokens_[at];
    if (is_name(word) || word == kScope || word == kOperator || word == '~') {
      const Name name = read_name(at);
      if (name.end == kNone) return kNone;
      const Index next = after_attributes(name.end);
      const Word follower = tokens_[next];
      if (result.is_friend && !has_type && follower == ';') {
        result.kind = Kind::kFriendClass;
        result.type = {at, name.end};
        return next + 1;
      }
      const bool is_operator = tokens_[name.last] == kOperator;
      if (!is_operator && follower != '(' && follower != ';' && follower != '=' &&
          follower != '{' && follower != '[' && follower != ':' && follower != ',') {
        has_type = true;
        at = name.end;
        continue;
      }
      note_attributes({name.end, next}, result);
      result.qualifier = name.qualifier;
      result.name = name.last;
      result.arguments = name.arguments;
      if (tokens_[name.last + 1] == '<' && !is_operator && !result.is_instantiation) {
        result.is_specialization = true;
      }
      if (!is_operator) {
        if (follower == '(') return read_function(next, has_type, result);
        return has_type ? read_variable(next, result) : kNone;
      }
      result.is_special = true;
      Index open = name.last + (tokens_[name.last + 1] == '(' ? 3 : 1);
      for (; open < limit_ && tokens_[open] != '(' && tokens_[open] != ';'; open = step(open)) {
        if (tokens_[open] == kAuto) result.deduces_type = true;
        if (tokens_[open] == kDecltype || tokens_[open] == kAttribute) return kNone;
      }
      return tokens_[open] == '(' ? read_function(open, true, result) : kNone;
    }
    switch (word) {
      case kClassKey:
      case kEnum: {
        const Index head = after_attributes(tokens_[at + 1] == kClassKey ? at + 2 : at + 1);
        Name name{.end = head};
        if (tokens_[head] != '{' && tokens_[head] != ':') name = read_name(head);
        if (name.end == kNone) return kNone;
        if (tokens_[name.end] == final_) ++name.end;
        const Word next = tokens_[name.end];
        if (next == '{' || next == ':' || next == ';') return read_class(at, name, result);
        has_type = true;
        at = name.end;
        continue;
      }
      case kTypedef:
        return has_type ? kNone : read_typedef(at + 1, result);
      case kDecltype:
        if (tokens_[at + 2] == kAuto) result.deduces_type = true;
        has_type = true;
        at = tokens_.after(at + 1);
        continue;
      case kExplicit:
        result.is_explicit = tokens_[at + 1] != '(';
        at = tokens_[at + 1] == '(' ? tokens_.after(at + 1) : at + 1;
        continue;
      case kExtern:
        result.is_extern = true;
        if (tokens_[at + 1] == kLiteral) ++at;
        break;
      case kAuto:
        result.deduces_type = true;
        [[fallthrough]];
      case kBuiltinType:
      case kVoid:
        has_type = true;
        break;
      // clang-format off
      case kTemplate: result.is_instantiation = true; break;
      case kStatic: result.is_static = true; break;
      case kInline: result.is_inline = true; break;
      case kConstexpr: result.is_constexpr = true; break;
      case kFriend: result.is_friend = true; break;
      case kVirtual: result.is_virtual = true; break;
      case kQualifier: case kTypename: case '*': case '&': case kEllipsis: break;
      default: return kNone;
        // clang-format on
    }
    ++at;
  }
  return kNone;
}

Index DeclarationReader::read_class(Index key, const Name& name, Declaration& result) {
  const bool is_enum = tokens_[key] == kEnum;
  Index at = name.end;
  if (result.is_friend) {
    result.kind = Kind::kFriendClass;
    result.type = {name.qualifier.begin, name.end};
    return tokens_[at] == ';' ? at + 1 : kNone;
  }
  result.kind = is_enum ? Kind::kEnumeration : Kind::kClass;
  result.qualifier = name.qualifier;
  result.name = name.last;
  result.arguments = name.arguments;
  if (name.last != kNone && tokens_[name.last + 1] == '<' && !result.is_instantiation) {
    result.is_specialization = true;
  }
  learn(result);  // Its bases may name it.
  result.has_bases = !is_enum && tokens_[at] == ':';
  while (at < limit_ && tokens_[at] != '{' && tokens_[at] != ';') at = step(at);
  if (tokens_[at] == '{') {
    result.body = {at, tokens_.after(at)};
    if (is_enum && tokens_[key + 1] != kClassKey) {
      for (Index item = at; item < result.body.end;
           item = item == at ? at + 1 : tokens_.after(item)) {
        if ((item == at || tokens_[item] == ',') && is_name(tokens_[item + 1])) {
          result.other_names.push_back(item + 1);
        }
      }
    }
    at = after_attributes(result.body.end);
  }
  return tokens_[at] == ';' ? at + 1 : kNone;
}

Index DeclarationReader::read_typedef(Index at, Declaration& result) const {
  const Index end = semicolon_from(at);
  if (end == kNone) return kNone;
  std::vector<Index> names;
  bool is_plain = true;
  for (Index item = at; item < end; item = step(item)) {
    const Word next = tokens_[after_attributes(item + 1)];
    if (is_name(tokens_[item])) {
      const bool is_tag = next == '{' || next == ':';
      if (is_tag || next == ';' || next == ',' || next == '[' || next == '(') names.push_back(item);
    } else if (tokens_[item] == '(' && tokens_[item - 1] != kDecltype &&
               tokens_[item - 1] != kAttribute) {
      // A declarator in parentheses: its name is one of these.
      for (Index inner = item; inner < tokens_.after(item); ++inner) {
        if (is_name(tokens_[inner]) && tokens_[item - 1] != ')') names.push_back(inner);
      }
      is_plain = false;
    } else if (tokens_[item] == '{') {
      // Enumerators, and tags that C lets escape from a structure.
      const bool is_enum = tokens_[at] == kEnum;
      for (Index inner = item + 1; inner < tokens_.after(item); ++inner) {
        const Word before = tokens_[inner - 1];
        if (is_name(tokens_[inner]) && (is_enum || before == kClassKey)) names.push_back(inner);
      }
      is_plain = false;
    }
    if (tokens_[item] == kClassKey && is_name(tokens_[item + 1])) names.push_back(item + 1);
    if (tokens_[item] == kEnum && item != at) return kNone;
  }
  if (names.empty()) return kNone;
  result.kind = Kind::kAlias;
  result.name = names.back();
  names.pop_back();
  if (is_plain && names.empty()) result.type = {at, result.name};
  result.other_names = std::move(names);
  return end + 1;
}

Index DeclarationReader::read_function(Index open, bool has_type, Declaration& result) const {
  Index at = tokens_.after(open);
  const bool wraps_declarator = tokens_[open + 1] == '*' || tokens_[open + 1] == '&' ||
                                tokens_[at] == '(' ||
                                (tokens_[at] == '[' && tokens_[at + 1] != '[');
  if (wraps_declarator) return kNone;
  result.kind = Kind::kFunction;
  result.parameters = {open + 1, at - 1};
  if (!has_type) {
    if (tokens_[at] == kArrow) {
      result.kind = Kind::kDeductionGuide;
      return one_past(semicolon_from(at));
    }
    if (result.qualifier.empty() && tokens_[result.name] != class_name_) return kNone;
    result.is_special = true;
  }
  for (Index inner = open + 1; inner < at; ++inner) {
    if (tokens_[inner] == kAuto) result.is_template = true;
  }
  bool in_initializers = false;
  while (at < limit_) {
    const Word word = tokens_[at];
    const Word before = tokens_[at - 1];
    if (word == '{' &&
        (!in_initializers || before == ')' || before == '}' || before == kEllipsis)) {
      result.body = {at, tokens_.after(at)};
      return result.body.end;
    }
    if (word == ';') {
      const bool may_be_variable = !in_class_ && !result.is_special && before != kNoexcept &&
                                   tokens_[result.qualifier.begin - 1] != kVoid;
      if (may_be_variable && !are_parameters(result.parameters)) {
        if (result.is_constexpr && !result.is_template && tokens_[open + 1] == kCast) {
          result.kind = Kind::kVariable;
          return at + 1;
        }
        if (!result.is_template && !result.is_instantiation) return kNone;
        // A template's variable: it goes by its name as a function would.
        result.has_initializer = !result.qualifier.empty();
      }
      return at + 1;
    }
    if (word == '=') {
      result.is_defaulted = true;
      return tokens_[at + 2] == ';' ? at + 3 : kNone;
    }
    if (word == kTry || word == '>' || (word == ',' && !in_initializers)) return kNone;
    if (word == ':') in_initializers = true;
    if (word == kArrow && !in_initializers) result.deduces_type = false;
    if (word == kAuto || (word == kDecltype && tokens_[at + 2] == kAuto))
      result.deduces_type = true;
    if (word == final_ || word == override_) result.is_virtual = true;
    if (word == kAttribute) note_attributes({at, after_attributes(at)}, result);
    at = word == kRequires ? after_constraint(at + 1) : word == '<' ? after_angles(at) : step(at);
  }
  return kNone;
}

Index DeclarationReader::read_variable(Index at, Declaration& result) const {
  result.kind = Kind::kVariable;
  const Index end = semicolon_from(at);
  if (end == kNone) return kNone;
  for (; at < end; at = step(at)) {
    const Word word = tokens_[at];
    if (word == ',' && !result.is_template) return kNone;
    if (word == '=' || word == '{') result.has_initializer = true;
    if (word == kAttribute) note_attributes({at, after_attributes(at)}, result);
  }
  return at == end || result.is_template ? end + 1 : kNone;
}

}  // namespace cubake::dropping
