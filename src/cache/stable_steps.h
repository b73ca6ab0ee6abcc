#pragma once
// Makes steps write stable names, so that what they write is the same in every folder.

#include "cache/stable_names.h"
#include "compiler/compiler.h"

namespace cubake {

void give_stable_names(const Compiler& compiler, Step& step, const StableNames& names);

/// A front end makes private names from a hash of the source's path. Two packages can have the same
/// stable path, so this puts a digest of the step's input into it.
Step with_own_private_names(const Compiler& compiler, Step step);

/// Whether stable names may have caused the failure: the compiler is too old for them, or the
/// source has `#include __FILE__`.
bool failed_for_stable_names(const Step& step, const Outcome& outcome, const StableNames& names);
/// Whether the code takes such a name for a file, as in `__has_include(__FILE__)` or `.incbin`. It
/// then needs its real paths even if the step succeeded.
bool opens_stable_name(const Step& step, const Accesses& accesses, const StableNames& names);
Step without_stable_names(Step step, const StableNames& names);

/// Rewrites the line markers in what the step wrote, since no compiler option changes them. False
/// if its text still names the work folder, and so is of no use to another run.
bool stabilise_outputs(const Step& step, const StableNames& names);

}  // namespace cubake
