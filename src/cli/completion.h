#pragma once

#include "cli/command.h"

namespace cubake::cli {

std::string bash_completion(const Command& root);
std::string zsh_completion(const Command& root);
std::string fish_completion(const Command& root);

}  // namespace cubake::cli
