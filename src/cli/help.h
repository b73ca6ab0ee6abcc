#pragma once

#include "cli/command.h"

namespace cubake::cli {

/// The text of `--help` for the command that is typed as `path`.
std::string help_text(const Command& command, const std::string& path);
/// Such as "cubake report [OPTIONS]".
std::string usage_of(const Command& command, const std::string& path);
/// Such as "-j, --jobs N".
std::string label_of(const Argument& argument);
/// A phrase of help, with a capital letter and a full stop.
std::string as_sentence(std::string_view phrase);

}  // namespace cubake::cli
