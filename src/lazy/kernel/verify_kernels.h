#pragma once
// `--lazy --verify`: compares kernels that are compiled alone with those of their whole file.

#include "lazy/kernel/device_compile.h"

namespace cubake::lazy {

/// What differs in one kernel between two cubins: its instructions, constants or local memory.
std::optional<std::string> first_difference_in_kernel(std::string_view whole,
                                                      std::string_view alone,
                                                      const std::string& name);

/// `whole` must run the plain steps, and `alone` those of a launch. Kernels are taken in a shuffled
/// order, until they have cost more than the whole file and more than a minute. The result fails,
/// with a message, if one differs. Its note counts them.
StepResult verify_kernels(const Recipe& recipe, DeviceCompile& whole, DeviceCompile& alone);
/// The number of compared kernels in such a note. Nothing for the note of another step.
std::optional<size_t> count_compared(std::string_view note);

}  // namespace cubake::lazy
