#pragma once

#include <unistd.h>

#include <string>
#include <string_view>
#include <utility>

namespace cubake {

/// Owns a file descriptor.
class Fd {
 public:
  explicit Fd(int fd = -1) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Fd& operator=(Fd&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Fd() { reset(); }

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }
  void reset() {
    if (fd_ >= 0) ::close(std::exchange(fd_, -1));
  }

 private:
  int fd_;
};

/// False, with errno set, if not all could be written.
bool write_all(int fd, std::string_view bytes);
/// Reads to the end; throws Error on a failed read.
std::string read_all(int fd);
/// Closes all but the standard streams. Call it before anything is opened.
void close_inherited_descriptors();
/// Prints one line, with the program's name, on standard error.
void complain(std::string_view line);

}  // namespace cubake
