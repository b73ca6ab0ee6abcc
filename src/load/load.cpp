#include "load/load.h"

#include <fcntl.h>

#include "cache/cache_folder.h"
#include "cache/layout.h"
#include "cache/store/range_lock.h"
#include "capture/session.h"
#include "compiler/read_compile.h"
#include "config/settings.h"
#include "load/building.h"
#include "load/caller.h"
#include "load/copy.h"
#include "load/supplied_tools.h"
#include "load/unique_symbols.h"
#include "report/compile_commands.h"
#include "supply/supply.h"
#include "system/private_files.h"
#include "watch/inputs.h"

namespace cubake::load {
namespace {

constexpr int kAttempts = 3;
// A builder that is stopped, or cut off from a shared cache, must not hold the others for ever.
constexpr Seconds kStallTime = 3600;
constexpr int kLockPollMilliseconds = 50;

std::string table_of_digests(const Store& store) {
  try {
    const CacheLayout layout(store.writable());
    make_private_folders(layout.folder);
    return layout.digests;
  } catch (const Error&) {
    return "";
  }
}

void wait_for_turn(RangeLock& lock, const std::string& name) {
  if (lock.try_lock()) return;
  tell("event", "cubake: waiting for another process to build " + name);
  const Seconds give_up_at = monotonic_now() + kStallTime;
  while (!lock.try_lock() && monotonic_now() < give_up_at) {
    if (caller_is_gone(kLockPollMilliseconds)) throw Error("its caller has gone");
  }
}

/// Notices that somebody cleared the cache or the build directory under a build.
class DeletionCheck {
 public:
  explicit DeletionCheck(const Extension& extension)
      : paths_(extension.inline_files() + Words{extension.cwd}) {
    // While it is held open, nothing that is made in its place can have its inode.
    for (const std::string& path : paths_)
      held_.emplace_back(::open(path.c_str(), O_PATH | O_CLOEXEC));
  }

  bool is_lost() const {
    for (size_t i = 0; i < paths_.size(); ++i) {
      struct stat info {};
      const std::optional<FileIdentity> now = identity_at(paths_[i]);
      if (!now || ::fstat(held_[i].get(), &info) != 0 || info.st_ino != now->inode) return true;
    }
    return false;
  }

 private:
  Words paths_;
  std::vector<Fd> held_;
};

// If several processes ask at once, one builds and the others use its result.
Build find_or_build(const Builder& builder, Builds& builds, Extension& extension,
                    const Environment& env) {
  std::optional<Build> found = builds.find();
  if (found) return std::move(*found);
  extension.make_inline_files_readable(builder.store);
  RangeLock lock(builds.lock_path(), 0, 1);
  wait_for_turn(lock, extension.request.name);
  found = builds.find();
  return found ? std::move(*found) : builder.build(env);
}

// Changed code must not take over the statics of the code that it follows in a process.
std::string with_own_statics(const std::string& library, const Store& store) {
  const std::string name = std::string(without_extension(base_name(library))) + "-weak.so";
  return store.file_with(join_path(base_name(folder_of(library)), name),
                         without_unique_symbols(read_file(library)), Store::Kind::kSharedProgram);
}

// A warm load runs no compile that the engine could tell them about.
void serve_editing_tools(const Extension& extension, const Record& record) {
  Accesses own;
  for (size_t i = 0; i < record.own_files.size(); i += 2) own.read.push_back(record.own_files[i]);
  watch::report_inputs({.cwd = extension.cwd, .env = extension.env}, own, false);
  if (extension.settings.compile_commands.empty() || !extension.compilers.missing.empty()) return;
  CompileCommands commands;
  for (const Command& command : Recipe(extension, record.choices).compiles(extension.cwd)) {
    commands.add(read_compile(command));
  }
  try {
    commands.merge_into(extension.settings.compile_commands);
  } catch (const Error& error) {
    tell("warning", std::string("cubake: ") + error.what());
  }
}

void hand_over(const Extension& extension, const Build& build, const Store& store,
               const FileDigests& digests) {
  const Request& request = extension.request;
  serve_editing_tools(extension, build.record);
  if (!build.messages.empty()) tell("detail", build.messages);
  if (!build.record.error.empty()) {
    throw Error(build.record.error +
                "\n(This is an earlier attempt's failure; nothing has changed since. "
                "`cubake cache clear` forgets it.)");
  }
  const bool is_changed =
      !request.first_digest.empty() && request.first_digest != build.record.library;
  const std::string library = is_changed ? with_own_statics(build.library, store) : build.library;
  if (!request.build_directory.empty()) {
    const std::string copy = copy_to_build_directory(request, library, digests);
    // A program is run later, when the folder may have been cleared.
    if (!request.is_standalone || contains(join(extension.ldflags, " "), "ORIGIN"))
      tell("copy", copy);
  }
  tell("digest", build.record.library);
  for (const std::string& name : build.record.namespaces) tell("namespace", name);
  if (!build.record.torch.empty()) tell("uses_torch", "");
  tell("library", library);
}

}  // namespace

void serve(const Request& request, const Environment& given) {
  const Settings settings = with_trusted_cache(read_settings(without_capture(given)), given);
  Environment env = supply::with_named_toolkit(settings, given);
  Environment plain = without_capture(env);
  const Store store(settings, plain);
  const FileDigests digests(table_of_digests(store));
  Gpus gpus(request.gpus, store, plain);
  for (int attempt = 1;; ++attempt) {
    std::optional<DeletionCheck> deletion_check;
    try {
      std::optional<Extension> settled(settle(request, settings, plain, store, gpus));
      const auto supply_tools = [&](bool will_build) {
        const Environment supplied = with_supplied_tools(*settled, plain, gpus, will_build);
        for (const auto& [name, value] : changes_between(plain, supplied))
          env = env.with(name, value);
        plain = supplied;
        settled.emplace(settle(request, settings, plain, store, gpus));
      };
      if (!settled->compilers.cuda_home.empty()) {
        // Looking for tools would slow a warm load, so those that are selected get the first try.
        if (!settled->compilers.missing.empty()) supply_tools(false);
        if (const auto found = Builds(*settled, store, digests, gpus).find()) {
          return hand_over(*settled, *found, store, digests);
        }
        supply_tools(true);
      }
      Extension& extension = *settled;
      deletion_check.emplace(extension);
      Builds builds(extension, store, digests, gpus);
      const Build build =
          find_or_build({extension, store, digests, gpus, builds}, builds, extension, env);
      return hand_over(extension, build, store, digests);
    } catch (const Error& error) {
      const bool was_cleared =
          error.code() == ENOENT || (deletion_check && deletion_check->is_lost());
      if (!was_cleared || attempt == kAttempts) throw;
    }
  }
}

}  // namespace cubake::load
