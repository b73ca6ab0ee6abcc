#pragma once
// The folders that installers name at random. Each `folder` is absolute.

#include <string>

namespace cubake {

/// pip, uv or build has unpacked a package's source there.
bool is_unpacked_package(const std::string& folder);
/// Those of setuptools' editable installs, meson-python and scikit-build-core.
bool is_temporary_build(const std::string& folder);
/// Packages that pip lays over the user's environment for an isolated build.
bool is_overlay(const std::string& folder);
/// An overlay, or the environment that uv makes for an isolated build.
bool is_temporary_environment(const std::string& folder);

/// Whether `path`, or a folder above it, is of that kind.
bool lies_in(bool (*is_of_kind)(const std::string& folder), const std::string& path);

}  // namespace cubake
