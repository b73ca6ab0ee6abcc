#include "cache/remote/remote_cache.h"

#include <fmt/format.h>

#include <ctime>

#include "cache/layout.h"
#include "cache/remote/remote_store.h"
#include "support/error.h"

namespace cubake {
namespace {

constexpr Seconds kRequestTimeout = 2;
// After a build, its uploads get as long as their results took to make, within these bounds.
constexpr Seconds kShortestFinalWait = 5;
constexpr Seconds kLongestFinalWait = 30;
// For this many seconds, later launches skip a server that did not answer. As a compiler launcher,
// cubake starts once for each file, and would otherwise wait for the timeout each time.
constexpr std::time_t kUnresponsiveBackoff = 60;
constexpr size_t kLookupsAtOnce = 8;
constexpr size_t kUploadsAtOnce = 4;

std::shared_ptr<Transport> transport_to(const RemoteAddress& address, const Environment& env) {
  if (address.kind == RemoteAddress::Kind::kWeb) return make_web_transport(address.place, env);
  if (address.kind == RemoteAddress::Kind::kS3) return make_s3_transport(address.place, env);
  return make_folder_transport(address.place);
}

}  // namespace

RemoteCache::RemoteCache(const Settings& settings, const Environment& env)
    : address_(parse_remote_address(settings.remote_cache)),
      read_only_(settings.remote_read_only),
      local_store_(CacheLayout(settings).folder, settings.cache_size),
      lookups_(kLookupsAtOnce),
      uploads_(kUploadsAtOnce) {
  try {
    if (was_unresponsive_lately()) throw Error("it did not answer less than a minute ago");
    store_ = std::make_unique<RemoteStore>(transport_to(address_, env), kRequestTimeout);
  } catch (const Error& error) {
    store_ = std::make_unique<RemoteStore>(nullptr, 0);
    store_->close();
    store_->note_problem(std::string("cannot be used: ") + error.what());
  }
}

RemoteCache::~RemoteCache() { store_->close(); }

Digest RemoteCache::unresponsive_marker_key() const {
  return Hasher().add_field("silent remote cache").add_field(address_.shown).finish();
}

bool RemoteCache::was_unresponsive_lately() {
  const auto then =
      parse_number<std::time_t>(local_store_.get(unresponsive_marker_key()).value_or(""));
  const std::time_t now = std::time(nullptr);
  return then && *then <= now && *then > now - kUnresponsiveBackoff;
}

RemoteCache::Pulled RemoteCache::pull(const Key& key, const Results::Check& check) {
  std::unique_lock lock(mutex_);
  PullState& state = pulls_[key.digest()];
  lock.unlock();
  std::call_once(state.once, [&] {
    state.result = download(key, check);
    state.is_done = true;
  });
  return state.result;
}

bool RemoteCache::needs_network(const Key& key) {
  const std::scoped_lock lock(mutex_);
  return store_->can_get() && !pulls_[key.digest()].is_done;
}

RemoteCache::Pulled RemoteCache::download(const Key& key, const Results::Check& check) {
  if (!store_->can_get()) return {};
  try {
    if (local_.find(key, check).result) return {.is_local = true};
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a good copy will replace it.
  }
  Lookup lookup;
  try {
    lookup = Results(*store_).find(key, check);
  } catch (const std::exception&) {
    store_->note_problem("sent a damaged entry");
  }
  if (lookup.is_damaged) store_->note_problem("sent a damaged entry");
  if (!lookup.result) {
    return {.reason = lookup.reason.empty() ? "" : "in the remote cache, " + lookup.reason};
  }
  try {
    local_.keep(key, *lookup.result);
  } catch (const std::exception& error) {
    return {.reason = error.what()};
  }
  ++fetched_;
  const std::scoped_lock lock(mutex_);
  shared_.insert(key.digest());
  fetched_keys_.insert(key.digest());
  return {.is_local = true};
}

bool RemoteCache::has_fetched(const Key& key) {
  const std::scoped_lock lock(mutex_);
  return fetched_keys_.contains(key.digest());
}

std::string RemoteCache::explain_absence(const std::string& item, const Key& key) {
  std::unique_lock lock(mutex_);
  if (const auto known = explanations_.find(key.digest()); known != explanations_.end())
    return known->second;
  lock.unlock();
  std::string reason;
  try {
    reason = Results(*store_).explain_absence(item, key);
  } catch (const std::exception&) {
    store_->note_problem("sent a damaged entry");
  }
  lock.lock();
  return explanations_[key.digest()] = printable(reason);
}

Traffic RemoteCache::traffic() const { return store_->traffic(); }

void RemoteCache::push(const Key& key, std::string_view conditions, Age age,
                       std::optional<BuildNote> note) {
  if (read_only_) return;
  const std::scoped_lock lock(mutex_);
  if (!shared_.insert(key.digest()).second && age != Age::kJustMade) return;
  uploads_.add([this, key, wanted = digest_of(conditions), age, note = std::move(note)] {
    upload(key, wanted, age, note);
  });
}

void RemoteCache::upload(const Key& key, const Digest& conditions, Age age,
                         const std::optional<BuildNote>& note) {
  store_->await_late_answer();
  if (!store_->can_put()) return;
  try {
    const Lookup local = local_.find(key, [&](std::string_view recorded) {
      return digest_of(recorded) == conditions ? std::nullopt : std::optional<std::string>("");
    });
    Results remote(*store_);
    // If the remote cache lists a result that still had to be compiled, one of its files is
    // missing or damaged there. Uploading it again repairs that.
    if (!local.result || (age != Age::kJustMade && remote.lists(key, *local.result))) return;
    work_to_upload_ += local.result->cpu;
    remote.keep(key, *local.result);
    ++uploaded_;
    if (note) remote.note_build(note->item, note->key, "", note->path);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the store has noted why.
  }
}

void RemoteCache::stop_waiting() { store_->close(); }

void RemoteCache::finish(const std::function<bool()>& is_interrupted) {
  constexpr Seconds kCheckInterval = 0.05;
  const Seconds start = monotonic_now();
  while (!is_interrupted() && store_->can_put() && !uploads_.wait(kCheckInterval)) {
    const Seconds wait = std::clamp(work_to_upload_.load(), kShortestFinalWait, kLongestFinalWait);
    if (monotonic_now() < start + wait) continue;
    store_->note_problem("had not taken all uploads " + format_duration(wait) + " after the build");
    break;
  }
  store_->close();
  lookups_.stop();
  uploads_.stop();
  if (store_->is_unresponsive()) {
    local_store_.put(unresponsive_marker_key(), std::to_string(std::time(nullptr)));
  }
}

std::string RemoteCache::warning() {
  const std::string problem = store_->problem();
  return problem.empty() ? "" : "warning: the remote cache " + address_.shown + ' ' + problem;
}

std::string RemoteCache::transfer_summary() const {
  if (fetched_ + uploaded_ == 0) return "";
  return fmt::format("results shared through {}: {} fetched, {} uploaded", address_.shown,
                     fetched_.load(), uploaded_.load());
}

std::unique_ptr<RemoteCache> open_remote_cache(const Settings& settings, const Environment& env) {
  if (settings.remote_cache.empty() || !settings.cache || settings.verify) return nullptr;
  return std::make_unique<RemoteCache>(settings, env);
}

}  // namespace cubake
