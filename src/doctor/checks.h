#pragma once
// The checks, in the order in which they are shown.

#include "config/settings.h"
#include "doctor/check.h"
#include "doctor/survey.h"

namespace cubake::doctor {

/// Python, torch and ninja.
Checks check_python(const Survey& survey, const Environment& env);
/// The toolkit, its headers and libraries, and the host compiler.
Checks check_compilers(const Survey& survey, const Environment& env);
/// The driver, the GPUs and TORCH_CUDA_ARCH_LIST.
Checks check_gpus(const Survey& survey, const Environment& env);
/// The installed packages that were built with `--arch` or `--lazy`.
Checks check_packages(const Survey& survey, const Environment& env);
/// Limits, scratch space and the cache.
Checks check_machine(const Settings& settings, const Environment& env);

}  // namespace cubake::doctor
