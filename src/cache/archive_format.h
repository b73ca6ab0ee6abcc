#pragma once
// The file of `cubake cache export`. Its members are sealed as the cache's entries are.
//
//   archive = "cubake archive 1\n" member* end
//   member  = kind:u8 name-size:u32le size:u64le name sealed-bytes
//   end     = "z" digest:32        the SHA-256 of the members and the "z"

#include <functional>
#include <iosfwd>
#include <string>

#include "support/digest.h"

namespace cubake {

struct ArchiveMember {
  enum class Kind : char { kEntry = 'e', kLibraryFile = 'l' };
  Kind kind = Kind::kEntry;
  std::string name;  ///< The bytes of an entry's key, or FOLDER/FILE below the cache's libraries.
  std::string bytes;
};

class ArchiveWriter {
 public:
  explicit ArchiveWriter(std::ostream& out);
  void add(const ArchiveMember& member);
  void finish();

 private:
  std::ostream& out_;
  Hasher written_;
};

/// Whether the stream starts as an archive of any version does.
bool starts_like_archive(std::istream& in);

/// Whether an archive may have a library's file of that name.
bool is_library_member(std::string_view name);

/// Throws Error at the first thing that is wrong, perhaps after it has visited some members.
void read_archive(std::istream& in, const std::function<void(const ArchiveMember&)>& visit);

}  // namespace cubake
