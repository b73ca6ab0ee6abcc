#include "engine/failed_ninja.h"

#include "support/files.h"

namespace cubake {

FailedNinja::FailedNinja(Clients& clients, std::string_view source, pid_t failed_caller,
                         unsigned plain_jobs)
    : clients_(clients),
      failed_source_(printable(base_name(source))),
      failed_caller_(failed_caller),
      room_(std::max(plain_jobs, 1U) - 1) {}

// A plain ninja finishes the edges that it began before the failed one, and those that ran beside
// it. Process ids give the order of their starts.
bool FailedNinja::would_have_started(pid_t caller) {
  if (room_ == 0) return caller < failed_caller_;
  --room_;
  return true;
}

void FailedNinja::refuse(ClientId client) {
  const std::string line = "cubake: skipped, because " + failed_source_ + " failed\n";
  clients_.reply(client, {.outcome = {.status = {1}, .err = line}});
}

void FailedNinja::refuse_before_failure(ClientId client) {
  refuse(client);
  leaving_.insert(client);
}

void FailedNinja::report_failure(ClientId client, Outcome outcome) {
  failure_.emplace(client, std::move(outcome));
  send_failure_if_due();
}

void FailedNinja::on_gone(ClientId client) {
  if (leaving_.erase(client) != 0) send_failure_if_due();
}

void FailedNinja::send_failure_if_due() {
  if (!leaving_.empty() || !failure_) return;
  clients_.reply(failure_->first, {.outcome = std::move(failure_->second)});
  failure_.reset();
}

}  // namespace cubake
