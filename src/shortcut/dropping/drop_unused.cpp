#include "shortcut/dropping/drop_unused.h"

#include "shortcut/dropping/blanker.h"
#include "shortcut/dropping/liveness.h"
#include "support/text.h"

namespace cubake::dropping {
namespace {

/// Its first template parameter can be neither deduced nor, in practice, given.
std::string stand_in_for(const Entity& function, const Outline& outline) {
  const std::string name(function_name(function, outline.tokens()));
  const std::string linkage = outline.is_class(function.scope) ? "" : "extern \"C++\" ";
  if (!function.is_special) return linkage + "template<int***>void " + name + "();";
  const bool is_unary = is_one_of(name, {"!", "~", "++", "--"});
  return linkage + "template<int***,class __T>void operator " + name +
         (is_unary ? "(__T);" : "(__T,__T);");
}

}  // namespace

std::string drop_unused(std::string_view text, TemplateBodies bodies) {
  const Tokens tokens(text);
  const Sources sources(tokens);
  const Outline outline(tokens, sources);
  return apply_treatments(outline, decide_fates(outline, bodies));
}

std::string apply_treatments(const Outline& outline, const std::vector<Treatment>& treatments) {
  const Tokens& tokens = outline.tokens();
  const std::string stub_body = "{for(;;)__asm__(\"" + std::string(kStubMark) + "\");}";
  Blanker blanker(tokens);
  Index done = 0;
  for (size_t id = 0; id < treatments.size(); ++id) {
    const Entity& entity = outline.entities()[id];
    if (treatments[id] == Treatment::kKept || entity.tokens.begin < done) continue;
    if (treatments[id] == Treatment::kDropped) {
      blanker.blank(entity.tokens);
    } else if (treatments[id] == Treatment::kStandIn) {
      blanker.blank(entity.tokens, stand_in_for(entity, outline));
    } else {
      blanker.blank(entity.body, stub_body);
    }
    done = entity.tokens.end;
  }
  return blanker.finish();
}

}  // namespace cubake::dropping
