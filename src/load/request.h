#pragma once
// What Python's `cubake.load` asks for. It arrives as entries `name=value`, each ended by a NUL,
// and then an empty one. A list repeats its name.

#include <map>
#include <optional>
#include <string>

#include "support/text.h"

namespace cubake::load {

struct Request {
  std::string name;
  Words sources;                                      ///< Absolute, like every path here.
  std::map<std::string, std::string> inline_sources;  ///< The text, by file name.
  Words include_paths;
  std::string cflags;  ///< These three are as torch would write them into `build.ninja`.
  std::string cuda_flags;
  std::string ldflags;
  std::string build_directory;
  std::optional<bool> with_torch;
  bool with_cuda = false;
  bool is_standalone = false;
  bool use_pch = false;

  std::string python_abi;
  std::string python_include;
  std::string python_scripts;
  std::map<std::string, std::string> packages;  ///< The folders of those that are installed.
  std::optional<Words> torch_abi_flags;         ///< Known once torch has been imported.
  std::string gpus;                             ///< Known once torch has started CUDA.
  std::string first_digest;  ///< Of the first library that the process loaded under this name.
  bool has_terminal = false;

  /// Empty if it is not installed.
  std::string package(const std::string& package_name) const;
};

/// Throws Error on an entry that it does not know.
Request parse_request(std::string_view bytes);

}  // namespace cubake::load
