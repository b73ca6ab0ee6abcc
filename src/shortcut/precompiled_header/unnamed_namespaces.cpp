#include "shortcut/precompiled_header/unnamed_namespaces.h"

#include <fmt/format.h>

#include <set>

#include "shortcut/dropping/tokens.h"
#include "support/error.h"
#include "support/text.h"

namespace cubake {
namespace {

// Each opening of such a namespace has a directive like `using namespace ::cuda::std::NAME;`.
std::set<std::string_view> scopes_with(std::string_view text, const std::string& name) {
  std::set<std::string_view> scopes;
  const std::string end = "::" + name + ';';
  for (size_t at = 0; (at = text.find(end, at)) != std::string_view::npos; at += end.size()) {
    const size_t begin = text.rfind(' ', at) + 1;
    scopes.insert(text.substr(begin, at - begin));
  }
  return scopes;
}

// CCCL's, and two of torch's.
bool is_known_constant(const dropping::Tokens& tokens, dropping::Index at) {
  return dropping::is_name(tokens[at]) &&
         is_one_of(tokens.vocabulary().spelling(tokens[at]),
                   {"ignore", "kJitOnlyOperatorTags", "ARG_SPEC_DEPTH_LIMIT"});
}

bool holds_only_a_known_constant(const dropping::Tokens& tokens, dropping::Index open) {
  const dropping::Index close = tokens.after(open) - 1;
  dropping::Index at = open + 1;
  if (at == close) return true;
  const auto is_any = [&](std::initializer_list<char> marks) {
    return std::ranges::any_of(marks,
                               [&](char mark) { return tokens[at] == dropping::Word(mark); });
  };
  while (at < close && !is_any({'{', '(', '=', ';'})) ++at;
  if (!is_known_constant(tokens, at - 1) || tokens[at] == '(') return false;
  while (at < close && !is_any({';', ',', '['})) at = tokens.after(at);
  return at + 1 == close;
}

// It is defined, assigned to or passed to a function there, or the name is another thing's.
bool is_harmless_mention(const dropping::Tokens& tokens, dropping::Index at) {
  const dropping::Word before = tokens[at - 1];
  const dropping::Word after = tokens[at + 1];
  const bool is_standard = before == dropping::kScope && tokens[at - 3] != dropping::kScope &&
                           tokens[at - 2] == tokens.vocabulary().find("std");
  const bool is_argument = before == '(' && after == ')' && tokens[at - 2] != '<';
  return is_standard || is_argument || before == '.' || before == dropping::kArrow ||
         after == '(' || after == '=' || after == '{';
}

std::string mangled(std::string_view name) { return fmt::format("{}{}", name.size(), name); }

// gcc cuts a long string into several lines, perhaps in the middle of a name.
std::string with_whole_strings(std::string_view assembly) {
  constexpr std::string_view kPart = "\t.ascii\t\"";
  std::string result;
  std::string parts;
  for (const std::string_view line : split_fields(assembly, "\n")) {
    if (line.starts_with(kPart) && line.ends_with('"')) {
      parts += line.substr(kPart.size(), line.size() - kPart.size() - 1);
      continue;
    }
    size_t done = 0;
    if (line.starts_with("\t.string\t\"")) {
      done = line.find('"') + 1;
      result.append(line.substr(0, done)).append(parts);
    } else if (!parts.empty()) {
      result.append(kPart).append(parts).append("\"\n");
    }
    parts.clear();
    result.append(line.substr(done)) += '\n';
  }
  return result;
}

}  // namespace

std::string own_namespace(std::string_view host_file) {
  constexpr std::string_view kDefinition = "\n#define _NV_ANON_NAMESPACE ";
  const size_t at = host_file.rfind(kDefinition);
  if (at == std::string_view::npos) return "";
  const std::string_view rest = host_file.substr(at + kDefinition.size());
  return std::string(trim(rest.substr(0, rest.find('\n'))));
}

std::string module_id_in(std::string_view host_file) {
  constexpr std::string_view kPrefix = "_GLOBAL__N__";
  const std::string name = own_namespace(host_file);
  return name.starts_with(kPrefix) ? name.substr(kPrefix.size()) : "";
}

std::optional<Refusal> check_unnamed_namespaces(const dropping::Tokens& tokens,
                                                const std::string& own) {
  const dropping::Word name = tokens.vocabulary().find(own);
  for (dropping::Index at = 0; at < tokens.size(); ++at) {
    if (is_known_constant(tokens, at) && !is_harmless_mention(tokens, at)) {
      return Refusal{tokens.offset(at), "a use of a constant in an unnamed namespace"};
    }
    if (tokens[at] != name || tokens[at - 1] != dropping::kNamespace) continue;
    dropping::Index open = at + 1;
    while (tokens[open] == dropping::kAttribute) open = tokens.after(open + 1);
    if (tokens[open] == '{' && !holds_only_a_known_constant(tokens, open)) {
      return Refusal{tokens.offset(at), "an unnamed namespace"};
    }
  }
  return std::nullopt;
}

bool share_a_namespace(std::string_view start, std::string_view rest, const std::string& own) {
  const std::set<std::string_view> early = scopes_with(start, own);
  const std::set<std::string_view> late = scopes_with(rest, own);
  return std::any_of(late.begin(), late.end(), [&](auto scope) { return early.contains(scope); });
}

std::string namespace_aliases(std::string_view start, const std::string& own) {
  std::string aliases;
  for (const std::string_view scope : scopes_with(start, own)) {
    const auto names = split_fields(scope, ":");
    for (const std::string_view name : names) {
      aliases += fmt::format("namespace {} {{ ", name == own ? kCommonNamespace : name);
    }
    aliases += fmt::format("namespace {} = {}; {}\n", own, kCommonNamespace,
                           std::string(names.size(), '}'));
  }
  return aliases;
}

std::string with_own_namespace(std::string_view assembly, const std::string& own) {
  const std::string text = with_whole_strings(assembly);
  bool in_debug_strings = false;
  for (const std::string_view line : split(text, '\n')) {
    if (starts_with_any(line, {"\t.section", "\t.text", "\t.data"})) {
      in_debug_strings = contains(line, ".debug_str");
    }
    if (!in_debug_strings && starts_with_any(line, {"\t.string", "\t.ascii"}) &&
        contains(line, kCommonNamespace)) {
      throw Error("the program holds the name of a shared header's unnamed namespace");
    }
  }
  return replace_all(replace_all(text, mangled(kCommonNamespace), mangled(own)), kCommonNamespace,
                     own);
}

}  // namespace cubake
