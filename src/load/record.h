#pragma once
// The outcome of one build, with all that must still hold for it to be used again. Flags and
// variables are in it only as digests.

#include <cstdint>

#include "load/recipe.h"

namespace cubake::load {

/// What the compiles, or the link, read and looked for, as `Conditions` recorded it.
struct Inputs {
  std::string all;  ///< Sealed on their own, so that most loads need not unpack them.
  std::string
      apart_from_files;  ///< What is left to check when a stamp shows that the files are unchanged.
};

struct Record {
  std::int64_t made = 0;  ///< In seconds since 1970.
  std::string error;      ///< The compiler's message. A record has either this or a library.
  std::string library;    ///< The file's name, which is its digest.
  Words namespaces;       ///< Those that the library claims with TORCH_LIBRARY.
  Choices choices;

  // These must always hold. Each is empty where it played no part.
  std::string torch;      ///< A digest of its release and commit.
  std::string processor;  ///< A digest of the one that `native` stood for.
  Targets gpus;           ///< Those that the targets were chosen for, where none were listed.

  // These must hold where a build is possible, which takes the compilers and the `prerequisites`.
  Words prerequisites;
  std::string commands;  ///< A digest of their keys.
  Inputs compiles;
  Inputs link;

  // And these where it is not: an image may ship without its compilers.
  Words own_files;  ///< Pairs of a path and its conditions, which hold too if the file is gone.
  std::string own_absences;
};

/// A record opens only under the `key` of its extension.
std::string encode(const Record& record, const Digest& key);
/// Nothing if it is damaged or of another version.
std::optional<Record> decode_record(std::string_view bytes, const Digest& key);

}  // namespace cubake::load
