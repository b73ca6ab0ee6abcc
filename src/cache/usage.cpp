#include "cache/usage.h"

#include <fmt/format.h>
#include <poll.h>

#include <array>
#include <tuple>

#include "cache/layout.h"
#include "cache/store/range_lock.h"

namespace cubake {
namespace {

constexpr std::string_view kUsageHeader = "cubake usage 1\n";

auto numbers_of(auto& usage) {
  return std::array{
      &usage.hits,     &usage.remote_hits,        &usage.misses,           &usage.passed_through,
      &usage.saved_ms, &usage.traffic.downloaded, &usage.traffic.uploaded, &usage.last_start_ns};
}

}  // namespace

CacheUsage read_usage(const Settings& settings) {
  const std::string text = try_read_file(CacheLayout(settings).usage, kMiB).value_or("");
  if (!text.starts_with(kUsageHeader)) return {};
  CacheUsage usage;
  const auto numbers = numbers_of(usage);
  const auto fields = split_fields(std::string_view(text).substr(kUsageHeader.size()));
  for (size_t i = 0; i < std::min(numbers.size(), fields.size()); ++i) {
    *numbers[i] = parse_number<std::uint64_t>(fields[i]).value_or(0);
  }
  return usage;
}

void add_usage(const Settings& settings, const CacheUsage& build) {
  RangeLock lock(CacheLayout(settings).usage, 0, 1);
  if (lock.fd() < 0) return;
  for (int tries = 0; tries < 1000 && !lock.try_lock(); ++tries) ::poll(nullptr, 0, 1);
  CacheUsage total = read_usage(settings);
  total.last_start_ns = 0;
  std::string text(kUsageHeader);
  const auto old = numbers_of(total);
  // Each has one width, so a write covers all that was there.
  for (size_t i = 0; i < old.size(); ++i)
    text += fmt::format("{:20}\n", *old[i] + *numbers_of(build)[i]);
  std::ignore = ::pwrite(lock.fd(), text.data(), text.size(), 0);
}

}  // namespace cubake
