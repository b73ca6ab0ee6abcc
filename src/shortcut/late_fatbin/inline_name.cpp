#include "shortcut/late_fatbin/inline_name.h"

#include "shortcut/dropping/place.h"
#include "shortcut/dropping/tokens.h"
#include "shortcut/precompiled_header/unnamed_namespaces.h"
#include "support/files.h"
#include "support/text.h"

namespace cubake::late_fatbin {
namespace {

using dropping::Index;

constexpr std::string_view kDigestStandIn = "q7ZxK2vJw9QmY4tRb6NhG3pL";
constexpr std::string_view kPathHashStandIn = "u5WcF8sX";

// These functions are not constexpr, so the compiler computes nothing from their arguments.
bool only_passes_on(const dropping::Tokens& tokens, Index bracket) {
  if (tokens[bracket] == '{') return tokens.spelling(bracket + 1) == "__func__";
  return is_one_of(tokens.spelling(bracket - 1),
                   {"torchCheckFail", "torchInternalAssertFail", "c10_cuda_check_implementation",
                    "__assert_fail", "printf", "fprintf"});
}

bool is_only_passed_on(const dropping::Tokens& tokens, std::string_view digest) {
  const std::string_view host_text = tokens.text();
  dropping::Place place(host_text);
  const dropping::Word asks[] = {tokens.vocabulary().find("source_location"),
                                 tokens.vocabulary().find("__builtin_FILE"),
                                 tokens.vocabulary().find("__builtin_source_location")};
  std::vector<Index> open;
  for (Index at = 0; at + 1 < tokens.size(); ++at) {
    while (!open.empty() && tokens.after(open.back()) <= at) open.pop_back();
    if (tokens.after(at) > at + 1) open.push_back(at);
    // As a default argument, these give the name of the caller's file.
    if (std::ranges::count(asks, tokens[at]) != 0) {
      place.move_to(tokens.offset(at));
      if (!contains_any(place.file(), {"/torch/include/", "/include/c++/"})) return false;
    }
    if (tokens[at] != dropping::kLiteral) continue;
    std::string_view literal =
        host_text.substr(tokens.offset(at), tokens.offset(at + 1) - tokens.offset(at));
    literal = literal.substr(0, literal.find('\n'));
    if (contains(literal, digest) && (open.empty() || !only_passes_on(tokens, open.back())))
      return false;
  }
  return true;
}

}  // namespace

InlineName::InlineName(std::string digest, std::string module_id)
    : digest_(std::move(digest)),
      module_id_(std::move(module_id)),
      module_stand_in_(std::string(kPathHashStandIn) + module_id_.substr(kPathHashStandIn.size())) {
}

std::optional<InlineName> InlineName::find(const std::string& source, const std::string& libraries,
                                           std::string_view host_text) {
  const std::string folder = folder_of(source);
  const std::string digest = folder.substr(folder.rfind('-') + 1);
  const std::string module_id = module_id_in(host_text);
  if (folder_of(folder) != libraries || digest.size() != kDigestStandIn.size() ||
      module_id.find('_') != kPathHashStandIn.size()) {
    return std::nullopt;
  }
  const dropping::Tokens tokens(host_text);
  if (!is_only_passed_on(tokens, digest) ||
      check_unnamed_namespaces(tokens, own_namespace(host_text))) {
    return std::nullopt;
  }
  return InlineName(digest, module_id);
}

std::string InlineName::hide_in(std::string_view text) const {
  return replace_all(replace_all(text, digest_, kDigestStandIn), module_id_, module_stand_in_);
}

std::string InlineName::restore_in(std::string_view bytes) const {
  return replace_all(replace_all(bytes, kDigestStandIn, digest_), module_stand_in_, module_id_);
}

// No compiler copies a string in pieces of less than eight bytes, apart from its end.
bool InlineName::has_pieces_in(std::string_view object) {
  constexpr size_t kPiece = 8;
  for (size_t at = 0; at + kPiece <= kDigestStandIn.size(); ++at) {
    if (contains(object, kDigestStandIn.substr(at, kPiece))) return true;
  }
  return contains(object, kPathHashStandIn);
}

}  // namespace cubake::late_fatbin
