#pragma once
// Writes and reads the records of format.h. Readers throw Error if the bytes are damaged.

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "elf/checked_bytes.h"
#include "lazy/recipe/format.h"
#include "support/digest.h"

namespace cubake::lazy {

static_assert(sizeof(Digest) == kDigestSize);

struct Record {
  RecordHeader header;
  std::string_view bytes;  ///< All of it.

  Digest digest() const;
  std::string_view payload() const;
  /// The payload of a recipe or a chunk, checked against the digest.
  std::string decompressed() const;
};

/// `middle` is what lies between the RecordHeader and the payload.
std::string make_record(RecordKind kind, const Digest& digest, std::string_view middle,
                        std::string_view payload);
std::string compress(std::string_view text);
/// The views point into `section`.
std::vector<Record> read_records(std::string_view section);

/// Preprocessed text, cut where a header begins or ends. The cuts depend only on the text around
/// them, so files that include the same headers have the same chunks, and the linker keeps one.
std::vector<std::string_view> cut_into_chunks(std::string_view text);

/// The chunks among some records, by the hexadecimal digest of their text.
using Chunks = std::map<std::string, Record>;
Chunks chunks_among(const std::vector<Record>& records);

}  // namespace cubake::lazy
