#pragma once
// A store behind a transport that may be slow, dead or wrong. Each transfer has a thread of its
// own, because a call that hangs in a dead mount or a DNS look-up cannot be interrupted.

#include <functional>
#include <future>
#include <memory>
#include <mutex>

#include "cache/remote/transport.h"
#include "cache/store/store.h"
#include "cache/usage.h"

namespace cubake {

class RemoteStore : public Store {
 public:
  /// A transfer is late after `timeout`, and a second more for each 64 KiB that it has moved.
  /// A download gets that extra time only up to its deadline.
  RemoteStore(std::shared_ptr<Transport> transport, Seconds timeout)
      : transport_(std::move(transport)), timeout_(timeout) {}

  std::optional<std::string> get(const Digest& key) override;
  std::optional<std::string> get_by(const Digest& key, Seconds deadline) override;
  bool put(const Digest& key, std::string_view bytes) override;

  Traffic traffic() const { return {downloaded_, uploaded_}; }
  /// False after a failed download, and while a late one is still under way.
  bool can_get();
  bool can_put();
  /// Returns once no download is late, or the store is closed.
  void await_late_answer();
  /// Abandons the running transfers, and starts no more.
  void close();
  /// Only the first problem is kept.
  void note_problem(const std::string& problem);
  std::string problem();
  /// True if a request has timed out and none has been answered.
  bool is_unresponsive();

 private:
  using Answer = std::shared_future<std::optional<std::string>>;
  using Call = std::function<std::optional<std::string>(Transport&, Transfer&)>;

  Answer start(Call call, const std::shared_ptr<Transfer>& transfer) const;
  /// False if the answer is not there: it is late, or the store is no longer in use.
  bool await(const Answer& answer, const Transfer& transfer, Seconds latest);

  const std::shared_ptr<Transport> transport_;
  const Seconds timeout_;
  std::atomic<bool> closed_ = false;
  std::atomic<bool> refuses_uploads_ = false;
  std::atomic<bool> has_answered_ = false;
  std::atomic<Bytes> downloaded_ = 0;
  std::atomic<Bytes> uploaded_ = 0;
  std::atomic<int> late_uploads_ = 0;
  std::mutex mutex_;  ///< Guards the members below.
  Answer late_;
  int times_late_ = 0;
  std::string problem_;
};

}  // namespace cubake
