#include "cache/store/entry.h"

#include <zstd.h>

#include <algorithm>
#include <memory>

#include "support/error.h"

namespace cubake {
namespace {

constexpr std::string_view kEntryMagic = "cubake\n\1";
constexpr int kFastestLevel = 1;
constexpr std::uint64_t kGreatestRatio = 1 << 15;  // Four bytes can stand for a 128 KiB block.

std::string entry_header(const Digest& key, std::uint64_t size) {
  std::string header(kEntryMagic);
  header.append(key.bytes.begin(), key.bytes.end());
  for (int shift = 0; shift < 64; shift += 8) header += static_cast<char>(size >> shift);
  return header;
}

}  // namespace

std::string seal_entry(const Digest& key, std::string_view bytes) {
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                     ZSTD_freeCCtx);
  if (!context) throw Error("cannot compress a cache entry");
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, kFastestLevel);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  // Not zeroed, so that only the pages that are used count as memory.
  const size_t room = ZSTD_compressBound(bytes.size());
  const std::unique_ptr<char[]> frame(new char[room]);
  const size_t size = ZSTD_compress2(context.get(), frame.get(), room, bytes.data(), bytes.size());
  if (ZSTD_isError(size) != 0) throw Error("cannot compress a cache entry");
  return entry_header(key, bytes.size()).append(frame.get(), size);
}

Digest claimed_key(std::string_view entry) {
  Digest key{};
  entry.remove_prefix(std::min(kEntryMagic.size(), entry.size()));
  std::ranges::copy(entry.substr(0, key.bytes.size()), key.bytes.begin());
  return key;
}

std::optional<std::string> open_entry(const Digest& key, std::string_view entry, Bytes largest) {
  const size_t header_size = entry_header(key, 0).size();
  if (entry.size() <= header_size) return std::nullopt;
  const std::string_view frame = entry.substr(header_size);
  const std::uint64_t size = ZSTD_getFrameContentSize(frame.data(), frame.size());
  if (size > std::min<Bytes>(largest, frame.size() * kGreatestRatio) ||
      !entry.starts_with(entry_header(key, size))) {
    return std::nullopt;
  }
  std::string bytes(size, '\0');
  if (ZSTD_decompress(bytes.data(), size, frame.data(), frame.size()) != size) return std::nullopt;
  return bytes;
}

}  // namespace cubake
