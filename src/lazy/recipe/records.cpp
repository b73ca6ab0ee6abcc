#include "lazy/recipe/records.h"

#include <fmt/format.h>
#include <zstd.h>

#include "elf/checked_bytes.h"
#include "plan/line_markers.h"
#include "support/units.h"

namespace cubake::lazy {
namespace {

constexpr int kCompressionLevel = 3;
constexpr Bytes kLargestPayload = kGiB;
constexpr Bytes kGreatestRatio = 1 << 15;  // Four bytes can stand for a 128 KiB block.
// With torch's headers, a chunk then has about 100 KB: enough to compress well.
constexpr unsigned kMarkersPerChunk = 32;

void pad(std::string& bytes) { bytes.resize(padded(bytes.size())); }

}  // namespace

Digest Record::digest() const {
  Digest digest;
  std::ranges::copy(header.digest, digest.bytes.begin());
  return digest;
}

std::string_view Record::payload() const {
  return checked_part(bytes, header.payload_offset(), header.payload_size);
}

std::string Record::decompressed() const {
  const std::string_view frame = payload();
  const Bytes size = ZSTD_getFrameContentSize(frame.data(), frame.size());
  if (size > std::min(kLargestPayload, frame.size() * kGreatestRatio)) throw Error("it is damaged");
  std::string text(size, '\0');
  if (ZSTD_decompress(text.data(), size, frame.data(), frame.size()) != size ||
      digest_of(text) != digest()) {
    throw Error("it is damaged");
  }
  return text;
}

std::string make_record(RecordKind kind, const Digest& digest, std::string_view middle,
                        std::string_view payload) {
  RecordHeader header{.kind = kind,
                      .size = sizeof header + padded(middle.size()) + padded(payload.size()),
                      .payload_size = payload.size()};
  std::ranges::copy(digest.bytes, header.digest);
  std::string record(bytes_of_struct(header));
  pad(record.append(middle));
  pad(record.append(payload));
  return record;
}

std::string compress(std::string_view text) {
  std::string frame(ZSTD_compressBound(text.size()), '\0');
  const size_t size =
      ZSTD_compress(frame.data(), frame.size(), text.data(), text.size(), kCompressionLevel);
  if (ZSTD_isError(size) != 0) throw Error("cannot compress a recipe");
  frame.resize(size);
  return frame;
}

std::vector<Record> read_records(std::string_view section) {
  std::vector<Record> records;
  for (size_t at = 0; (at = section.find_first_not_of('\0', at)) != std::string_view::npos;) {
    const auto header = checked_entry<RecordHeader>(section, at);
    if (header.magic != kMagic) throw Error("it is damaged");
    if (header.version != kFormatVersion) {
      throw Error(fmt::format("it has version {} of the format, and this cubake reads version {}",
                              header.version, kFormatVersion));
    }
    if (header.size < sizeof header || header.size % 8 != 0 ||
        header.payload_size > header.size - sizeof header) {
      throw Error("it is damaged");
    }
    records.push_back({header, checked_part(section, at, header.size)});
    at += header.size;
  }
  return records;
}

std::vector<std::string_view> cut_into_chunks(std::string_view text) {
  std::vector<std::string_view> chunks;
  size_t start = 0;
  for_each_line_marker(text, [&](const LineMarker& marker) {
    if (!marker.enters && !marker.returns) return;
    const size_t at = marker.line.data() - text.data();
    unsigned hash = 0;
    for (const char c : marker.line) hash = hash * 31 + static_cast<unsigned char>(c);
    if ((hash ^ hash >> 11) % kMarkersPerChunk != 0 || at == start) return;
    chunks.push_back(text.substr(start, at - start));
    start = at;
  });
  chunks.push_back(text.substr(start));
  return chunks;
}

Chunks chunks_among(const std::vector<Record>& records) {
  Chunks chunks;
  for (const Record& record : records) {
    if (record.header.kind == RecordKind::kChunk) chunks.emplace(record.digest().hex(), record);
  }
  return chunks;
}

}  // namespace cubake::lazy
