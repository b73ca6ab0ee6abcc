#pragma once
// The layouts that a lazy library and cubake have to agree on. The code that is embedded in users'
// libraries reads them too, so this file needs nothing of the C++ library.
//
// A section is a row of records. Each has a header, a part that depends on its kind, and a payload,
// and takes a multiple of 8 bytes. Zeros between records are padding.

#include <cstddef>
#include <cstdint>

namespace cubake::lazy {

/// The recipes and their text. It is loaded with the library.
constexpr char kRecipeSection[] = "cubake_lazy";
/// What `cubake lazy finish` has stored. It is read from the file.
constexpr char kKernelSection[] = ".cubake.kernels";

constexpr std::uint32_t kMagic = 0x7a6c6263;
constexpr std::uint16_t kFormatVersion = 1;

enum class RecordKind : std::uint16_t {
  kRecipe = 1,  ///< The payload is MessagePack in a zstd frame.
  kChunk = 2,   ///< A piece of preprocessed text, in a zstd frame.
  kKernel = 3,  ///< A fatbin with one image.
};

constexpr std::size_t kDigestSize = 32;

constexpr std::uint64_t padded(std::uint64_t size) { return (size + 7) / 8 * 8; }

struct RecordHeader {
  std::uint32_t magic = kMagic;
  std::uint16_t version = kFormatVersion;
  RecordKind kind{};
  std::uint64_t size = 0;  ///< Of the whole record.
  std::uint64_t payload_size = 0;
  std::uint8_t digest[kDigestSize]{};  ///< SHA-256 of the payload, before any compression.

  std::uint64_t payload_offset() const { return size - padded(payload_size); }
};

/// Compute capabilities, as 86 for 8.6.
struct GpuSet {
  static constexpr int kEnd = 256;
  std::uint64_t bits[kEnd / 64]{};

  bool has(int gpu) const {
    return gpu >= 0 && gpu < kEnd && (bits[gpu / 64] >> gpu % 64 & 1) != 0;
  }
  void add(int gpu) {
    if (gpu >= 0 && gpu < kEnd) bits[gpu / 64] |= std::uint64_t{1} << gpu % 64;
  }
  bool empty() const { return (bits[0] | bits[1] | bits[2] | bits[3]) == 0; }
  GpuSet shared_with(const GpuSet& other) const {
    GpuSet both;
    for (int i = 0; i < kEnd / 64; ++i) both.bits[i] = bits[i] & other.bits[i];
    return both;
  }
  void remove(const GpuSet& other) {
    for (int i = 0; i < kEnd / 64; ++i) bits[i] &= ~other.bits[i];
  }
};

/// Followed by one int32 for each chunk: the distance from that number to the chunk's record.
struct RecipeHeader {
  RecordHeader record;
  GpuSet served;  ///< The GPUs that one of its images runs on.
  std::uint64_t chunk_count = 0;
};

/// Followed by the kernel's name, which is empty for the code of a whole file.
struct KernelHeader {
  RecordHeader record;
  std::uint8_t recipe[kDigestSize]{};
  GpuSet gpus;  ///< Those that would load this image.
  std::uint32_t image = 0;
  std::uint32_t name_size = 0;
};

/// A fatbin is this header and then its images, so several can be joined into one.
struct FatbinHeader {
  std::uint32_t magic = 0xba55ed50;
  std::uint16_t version = 1;
  std::uint16_t header_size = 16;
  std::uint64_t size = 0;  ///< Without this header.
};

/// The path of the cubake that built an object follows this text in it, with a null at its end.
constexpr char kOriginMark[] = "\177cubake-origin-v1=";
constexpr std::size_t kOriginRoom = 1024;
/// The size of the variable that the lazy libraries of a process share.
constexpr std::size_t kRegistryRoom = 256;

// A library that needs a kernel runs `cubake lazy serve` with a socket as its input. It sends a
// Request, the kernel's name, its own path and the recipe's record.
// cubake sends a Reply and its bytes.

struct Request {
  std::uint32_t magic = kMagic;
  std::uint32_t version = kFormatVersion;
  GpuSet gpus;
  std::uint64_t name_size = 0;  ///< 0 asks for the whole file.
  std::uint64_t path_size = 0;
  std::uint64_t recipe_size = 0;
};

enum class Answer : std::uint64_t {
  kKernel = 1,       ///< A fatbin with that kernel alone.
  kWholeFile = 2,    ///< A fatbin with all the kernels and variables of its file.
  kFailed = 3,       ///< A message. It is no use to ask again.
  kInterrupted = 4,  ///< A message.
  kNeedsText = 5,    ///< No bytes. The library sends the chunks' records, and gets another reply.
};

struct Reply {
  Answer answer{};
  std::uint64_t size = 0;
};

}  // namespace cubake::lazy
