#pragma once
// cudafe++ gives unnamed namespaces a name that is made from the file's, and CCCL's headers have
// one. A shared start uses a common name instead, and the file's own is put back in the assembly.
// That is too late for what gcc has computed from the name, as from `__PRETTY_FUNCTION__`. So only
// the namespaces of a few constants are shared, and only where no template can be given one.

#include <string>
#include <string_view>

#include "shortcut/dropping/tokens.h"
#include "shortcut/precompiled_header/text_check.h"

namespace cubake {

constexpr std::string_view kCommonNamespace = "_GLOBAL__N__cubake0shared0start";

/// The name in `host_file`, which cudafe++ wrote; empty if it gives none.
std::string own_namespace(std::string_view host_file);
/// The part of that name that differs from file to file; empty if there is none.
std::string module_id_in(std::string_view host_file);
/// The first thing in `text` through which the name of a shared namespace may reach the program.
/// `own` is the name if the text is to be shared, and empty if it follows the shared text.
std::optional<Refusal> check_unnamed_namespaces(const dropping::Tokens& tokens,
                                                const std::string& own);
/// Whether the two open an unnamed namespace in the same scope. It would fall in two.
bool share_a_namespace(std::string_view start, std::string_view rest, const std::string& own);
/// Declarations that let `own` mean the common name in each scope where `start` has it.
std::string namespace_aliases(std::string_view start, const std::string& own);
/// Throws Error if the common name has got into the program's data, where its length matters.
std::string with_own_namespace(std::string_view assembly, const std::string& own);

}  // namespace cubake
