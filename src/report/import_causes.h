#pragma once
// Why a library that has been built does not load.

#include "report/causes.h"

namespace cubake {

/// `exception` has the loader's message in it.
std::optional<Cause> cause_of_failed_import(std::string_view exception);

}  // namespace cubake
