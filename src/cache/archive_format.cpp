#include "cache/archive_format.h"

#include <climits>
#include <istream>
#include <ostream>

#include "cache/fields.h"
#include "cache/parts.h"
#include "cache/store/entry.h"
#include "support/error.h"
#include "support/files.h"
#include "support/text.h"

namespace cubake {
namespace {

constexpr std::string_view kArchiveStem = "cubake archive ";
constexpr std::string_view kArchiveMagic = "cubake archive 1\n";
constexpr char kEnd = 'z';
constexpr size_t kNameSizeBytes = 4;
constexpr size_t kSizeBytes = 8;
constexpr size_t kLongestName = 512;

std::string little_endian(std::uint64_t number, size_t size) {
  std::string bytes;
  for (size_t i = 0; i < size; ++i) bytes += static_cast<char>(number >> (8 * i));
  return bytes;
}

class ArchiveInput {
 public:
  explicit ArchiveInput(std::istream& in) : in_(in) {}

  // In pieces, so that a false size takes no memory.
  std::string take(std::uint64_t size) {
    std::string bytes;
    while (bytes.size() < size) {
      const size_t done = bytes.size();
      bytes.resize(std::min(size, done + kMiB));
      if (!in_.read(&bytes[done], std::ssize(bytes) - done)) throw Error("it is cut short");
    }
    taken.add_bytes(bytes);
    return bytes;
  }

  std::uint64_t take_number(size_t size, std::uint64_t largest) {
    const std::string bytes = take(size);
    std::uint64_t number = 0;
    for (size_t i = size; i-- > 0;) number = number << 8 | static_cast<unsigned char>(bytes[i]);
    if (number > largest) throw Error("it is damaged");
    return number;
  }

  Hasher taken;

 private:
  std::istream& in_;
};

}  // namespace

ArchiveWriter::ArchiveWriter(std::ostream& out) : out_(out) { out_ << kArchiveMagic; }

void ArchiveWriter::add(const ArchiveMember& member) {
  const std::string sealed = seal_entry(digest_of(member.name), member.bytes);
  const std::string head = static_cast<char>(member.kind) +
                           little_endian(member.name.size(), kNameSizeBytes) +
                           little_endian(sealed.size(), kSizeBytes) + member.name;
  written_.add_bytes(head).add_bytes(sealed);
  out_ << head << sealed;
}

void ArchiveWriter::finish() {
  written_.add_bytes({&kEnd, 1});
  out_ << kEnd << bytes_of(written_.finish());
}

bool starts_like_archive(std::istream& in) {
  std::string start(kArchiveStem.size(), '\0');
  return in.read(start.data(), std::ssize(start)) && start == kArchiveStem;
}

bool is_library_member(std::string_view name) {
  const std::vector<std::string_view> parts = split(name, '/');
  return parts.size() == 2 && std::max(parts[0].size(), parts[1].size()) <= NAME_MAX &&
         printable(name) == name && is_library_folder(parts[0]) && !parts[0].starts_with('.') &&
         !parts[1].starts_with('.') &&
         is_one_of(extension_of(parts[1]), {".record", ".messages", ".so", ".exe"});
}

void read_archive(std::istream& in, const std::function<void(const ArchiveMember&)>& visit) {
  std::string magic(kArchiveMagic.size(), '\0');
  in.read(magic.data(), std::ssize(magic));
  if (!magic.starts_with(kArchiveStem)) throw Error("it is not a file of `cubake cache export`");
  if (magic != kArchiveMagic) throw Error("it is damaged, or a newer cubake wrote it");
  ArchiveInput input(in);
  for (char kind = 0; (kind = input.take(1)[0]) != kEnd;) {
    const std::uint64_t name_size = input.take_number(kNameSizeBytes, kLongestName);
    const std::uint64_t size = input.take_number(kSizeBytes, kLargestEntry);
    ArchiveMember member{static_cast<ArchiveMember::Kind>(kind), input.take(name_size)};
    std::optional<std::string> bytes = open_entry(digest_of(member.name), input.take(size));
    if (!bytes) throw Error("it is damaged");
    const bool is_known =
        member.kind == ArchiveMember::Kind::kEntry
            ? name_size == sizeof(Digest)
            : member.kind == ArchiveMember::Kind::kLibraryFile && is_library_member(member.name);
    if (!is_known) throw Error("it has a member that no cache holds: " + printable(member.name));
    member.bytes = std::move(*bytes);
    visit(member);
  }
  const Digest all = input.taken.finish();
  if (input.take(sizeof all) != bytes_of(all) || in.peek() != EOF) throw Error("it is damaged");
}

}  // namespace cubake
