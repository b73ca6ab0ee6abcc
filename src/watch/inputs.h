#pragma once
// Under `cubake watch`, each compile adds the files that it read to a list.

#include <map>
#include <optional>
#include <string>

#include "run/accesses.h"
#include "support/command.h"

namespace cubake::watch {

/// Holds the path of the list.
constexpr std::string_view kInputListVariable = "CUBAKE_INPUT_LIST";

/// The time at which each file last changed, by its absolute path. It is 0 for an absent file.
using Inputs = std::map<std::string, std::int64_t>;

std::int64_t time_of_change(const std::string& path);

bool wants_inputs(const Command& command);
/// Does nothing unless they are wanted. A compile that has `failed` may lack a header, so the
/// absent files count too. If its accesses are unknown, its arguments stand in for them.
void report_inputs(const Command& command, const std::optional<Accesses>& accesses, bool failed);
/// With the times that the files had when they were read.
Inputs read_inputs(const std::string& list);

}  // namespace cubake::watch
