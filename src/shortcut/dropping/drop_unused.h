#pragma once
// Blanks the declarations in torch's and the platform's headers that a file's device code cannot
// depend on. The result is fit only for NVIDIA's tools: a host compiler would miss code in it.

#include <string>
#include <string_view>

#include "shortcut/dropping/liveness.h"

namespace cubake::dropping {

/// The bodies of host functions are replaced by this instruction, which is no valid PTX.
constexpr std::string_view kStubMark = ".dropped_by_cubake";

/// Takes and gives preprocessed CUDA; all that stays is on the line where it was. Throws Error,
/// with the reason, if the text cannot be reduced.
std::string drop_unused(std::string_view text,
                        TemplateBodies bodies = TemplateBodies::kForCallbacks);
/// Its last part, for a caller that has more questions about the same text.
std::string apply_treatments(const Outline& outline, const std::vector<Treatment>& treatments);

}  // namespace cubake::dropping
