#pragma once

#include "config/settings.h"

namespace cubake {

/// `cubake doctor`. Returns 1 if no CUDA extension can be built here.
int doctor_command(const Settings& settings, bool json);

}  // namespace cubake
