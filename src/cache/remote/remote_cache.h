#pragma once
// The shared cache. Results are copied between it and the local cache. A build reads only from the
// local cache, so a downloaded result passes the same checks as any other.

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>

#include "cache/remote/address.h"
#include "cache/remote/background_queue.h"
#include "cache/results.h"
#include "cache/store/folder_store.h"
#include "cache/usage.h"
#include "config/settings.h"
#include "support/environment.h"

namespace cubake {

class RemoteStore;

/// Thread-safe, and no call but the constructor throws.
class RemoteCache {
 public:
  RemoteCache(const Settings& settings, const Environment& env);
  ~RemoteCache();

  struct Pulled {
    bool is_local = false;
    std::string reason;  ///< Why the newest remote result cannot be used; empty if there is none.
  };
  /// Makes sure that the local cache has a result that passes `check`, if the remote one does.
  /// The server is asked once for each key; later calls wait for the first.
  Pulled pull(const Key& key, const Results::Check& check);
  /// Whether `pull` would have to wait for the network.
  bool needs_network(const Key& key);
  bool has_fetched(const Key& key);
  /// As `Results::explain_absence`, by the note of whoever built `item` last. It asks once.
  std::string explain_absence(const std::string& item, const Key& key);
  /// Runs calls of `pull` before their results are needed.
  BackgroundQueue& lookups() { return lookups_; }

  enum class Age : std::uint8_t { kJustMade, kFoundLocally };
  /// Uploads the local result with these conditions, in the background. The note goes with it.
  void push(const Key& key, std::string_view conditions, Age age,
            std::optional<BuildNote> note = {});

  /// Lets uploads finish, within a limit, unless the user interrupts.
  void finish(const std::function<bool()>& is_interrupted);
  /// Gives up every transfer, now and later.
  void stop_waiting();
  /// A line about the first problem with the remote cache, or empty.
  std::string warning();
  /// A line that counts the downloads and uploads, or empty.
  std::string transfer_summary() const;
  Traffic traffic() const;

 private:
  struct PullState {
    std::once_flag once;
    std::atomic<bool> is_done = false;
    Pulled result;
  };

  Pulled download(const Key& key, const Results::Check& check);
  void upload(const Key& key, const Digest& conditions, Age age,
              const std::optional<BuildNote>& note);
  Digest unresponsive_marker_key() const;
  bool was_unresponsive_lately();

  const RemoteAddress address_;
  const bool read_only_;
  FolderStore local_store_;
  Results local_{local_store_};
  std::unique_ptr<RemoteStore> store_;
  std::atomic<size_t> fetched_ = 0;
  std::atomic<size_t> uploaded_ = 0;
  std::atomic<Seconds> work_to_upload_ = 0;  ///< The CPU time of all results that were taken up.
  std::mutex mutex_;                         ///< Guards the four members below.
  std::set<Digest> fetched_keys_;
  std::map<Digest, std::string> explanations_;
  std::map<Digest, PullState> pulls_;
  std::set<Digest> shared_;  ///< Keys that were downloaded, or are queued for upload.
  BackgroundQueue lookups_;
  BackgroundQueue uploads_;
};

/// Null if no remote cache is configured, the local cache is off, or `--verify` is on.
std::unique_ptr<RemoteCache> open_remote_cache(const Settings& settings, const Environment& env);

}  // namespace cubake
