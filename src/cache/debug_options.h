#pragma once

#include "support/text.h"

namespace cubake {

/// Splits flags into single options, including those in lists such as
/// `-Xcompiler=-g,-march=native`.
Words loose_options(const Words& flags);
/// Whether one of these single options puts the current folder into the object.
bool records_folder(const Words& options);

}  // namespace cubake
