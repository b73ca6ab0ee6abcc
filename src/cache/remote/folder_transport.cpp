// A folder that many machines mount. It takes no locks, and publishes by rename.

#include <fcntl.h>
#include <sys/stat.h>

#include <cstdlib>

#include "cache/remote/transport.h"
#include "support/error.h"
#include "support/fd.h"
#include "support/files.h"
#include "system/private_files.h"

namespace cubake {
namespace {

class FolderTransport : public Transport {
 public:
  explicit FolderTransport(std::string folder) : folder_(std::move(folder)) {}

  std::optional<std::string> download(const std::string& name, Transfer& transfer) override {
    const Fd file(::open(join_path(folder_, name).c_str(), O_RDONLY | O_CLOEXEC));
    std::string bytes;
    char buffer[1 << 16];
    ssize_t size = -1;
    while (file && (size = ::read(file.get(), buffer, sizeof buffer)) > 0) {
      bytes.append(buffer, size);
      transfer.moved = bytes.size();
      if (bytes.size() > kLargestRemoteEntry || transfer.abandoned) return std::nullopt;
    }
    if (size == 0) return bytes;
    // On NFS, a file goes stale when another machine replaces it.
    if (errno != ENOENT && errno != ESTALE) throw system_error("cannot read an entry");
    mode_of_folder();  // Throws if the whole folder is missing, which is more than a cache miss.
    return std::nullopt;
  }

  void upload(const std::string& name, std::string_view bytes, Transfer& transfer) override {
    // Entries get the folder's group and mode, so that one user's umask does not lock others out.
    const mode_t mode = mode_of_folder();
    for (size_t end = 0; (end = name.find('/', end + 1)) != std::string::npos;) {
      const std::string folder = join_path(folder_, name.substr(0, end));
      if (::mkdir(folder.c_str(), 0777) == 0) share_like_parent(folder, S_ISGID | (mode & 0777));
    }
    const std::string path = join_path(folder_, name);
    std::string temporary = join_path(folder_of(path), ".cubake-XXXXXX");
    const Fd file(::mkostemp(temporary.data(), O_CLOEXEC));
    if (!file) throw system_error("cannot write an entry");
    share_like_parent(temporary, mode & 0666);
    transfer.moved = bytes.size();
    // NFS reports a full disk only at the flush, and may repeat a rename that has already worked.
    if (!write_all(file.get(), bytes) || ::fdatasync(file.get()) != 0 ||
        (::rename(temporary.c_str(), path.c_str()) != 0 && errno != ENOENT)) {
      const int code = errno;
      ::unlink(temporary.c_str());
      throw system_error("cannot write an entry", code);
    }
  }

 private:
  // cubake never creates the folder, since a missing folder usually means a missing mount.
  mode_t mode_of_folder() const {
    struct stat info {};
    if (::stat(folder_.c_str(), &info) != 0) throw system_error("cannot open the folder");
    return info.st_mode;
  }

  std::string folder_;
};

}  // namespace

std::unique_ptr<Transport> make_folder_transport(std::string folder) {
  return std::make_unique<FolderTransport>(std::move(folder));
}

}  // namespace cubake
