#pragma once

#include "cli/command.h"

namespace cubake::cli {

/// The generated part of docs/reference.md.
std::string reference_text(const Command& root);

}  // namespace cubake::cli
