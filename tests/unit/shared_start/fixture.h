#pragma once

#include <gmock/gmock.h>

#include <chrono>
#include <thread>

#include "shortcut/shortcuts.h"
#include "support/files.h"

namespace cubake {

class LoneContext : public StepContext {
 public:
  void set_process_group(pid_t /*group*/) override {}
  bool stopped() const override { return false; }
  void wait_without_slot(const std::function<bool()>& ready) override {
    while (!ready()) std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
};

/// The headers that were looked for in vain. The driver's searches for its own files are left out.
inline Words absent_headers(const Accesses& accesses) {
  Words headers = accesses.absent;
  std::erase_if(headers, [](const std::string& path) {
    return path.ends_with(".gch") || (path.starts_with('/') && !contains(path, "include"));
  });
  return headers;
}

/// Sources in a folder, and the runners with and without sharing.
class SharingTest : public testing::Test {
 protected:
  void write(const std::string& name, std::string_view text) const {
    make_folders(folder_of(sources_ / name));
    write_file(sources_ / name, text);
  }

  Command command_of(Words argv) const {
    const Environment env = Environment::current();
    return {find_program(argv[0], env.get("PATH"), "/").value(), argv, sources_.path(), env};
  }

  std::string new_work_folder() {
    std::string folder = scratch_ / ("w" + std::to_string(++folders_));
    make_folders(folder);
    return folder;
  }

  TemporaryFolder sources_;
  TemporaryFolder scratch_;
  int folders_ = 0;
  LoneContext context_;
  std::unique_ptr<Runner> local_ = make_local_runner();
  std::unique_ptr<Runner> plain_ = make_watching_runner(*local_);
  std::unique_ptr<SharedStarts> shared_ = make_shared_starts(*plain_, {}, scratch_.path());
};

}  // namespace cubake
