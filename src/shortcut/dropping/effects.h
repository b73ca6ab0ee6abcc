#pragma once
// The declarations that show in the device code although nothing uses them.

#include <vector>

#include "shortcut/dropping/outline.h"

namespace cubake::dropping {

/// It is emitted, registered or taken into the module's name, by being there.
bool has_effect(const Entity& entity, const Outline& outline);

/// It is a library's function with statements that neither the device nor a compiler can run.
bool runs_only_on_host(const Entity& entity);

/// For each entity: whether it may instantiate a kernel or a device variable. Even a function that
/// is never called has an effect if it does.
std::vector<bool> find_instantiators(const Outline& outline);

/// Those of `instantiators` that a template may instantiate without being among them itself, as
/// std::make_unique does a constructor, or std::visit a generic lambda.
Indices find_callbacks(const Outline& outline, const std::vector<bool>& instantiators);

}  // namespace cubake::dropping
