#include "stall/proc_text.h"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <sys/syscall.h>

#include <array>

#include "support/text.h"

namespace cubake::stall {
namespace {

std::optional<std::uint32_t> parse_hex(std::string_view text) {
  if (text.starts_with("0x")) text.remove_prefix(2);
  std::uint32_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, 16);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

// The kernel prints an address as 32-bit words in the machine's own byte order.
std::optional<std::string> host_from_hex(std::string_view hex) {
  if (hex.size() != 8 && hex.size() != 32) return std::nullopt;
  std::array<std::uint32_t, 4> words{};
  for (size_t i = 0; i < hex.size() / 8; ++i) {
    const auto word = parse_hex(hex.substr(8 * i, 8));
    if (!word) return std::nullopt;
    words[i] = *word;
  }
  const bool is_mapped_v4 = words[0] == 0 && words[1] == 0 && words[2] == htonl(0xffff);
  char text[INET6_ADDRSTRLEN] = "";
  if (hex.size() == 32 && !is_mapped_v4) {
    return fmt::format("[{}]", ::inet_ntop(AF_INET6, words.data(), text, sizeof text));
  }
  return ::inet_ntop(AF_INET, &words[is_mapped_v4 ? 3 : 0], text, sizeof text);
}

SocketState socket_state(std::string_view hex) {
  if (hex == "01") return SocketState::kOpen;
  if (hex == "02") return SocketState::kConnecting;
  return hex == "0A" ? SocketState::kListening : SocketState::kOther;
}

Wait wait_in_kernel_function(std::string_view wchan) {
  // The first match counts. Kernels rename these now and then, hence the alternatives.
  constexpr std::pair<std::string_view, Wait> kFunctions[] = {
      {"nanosleep", Wait::kSleep},   {"do_wait", Wait::kChild},
      {"sigsuspend", Wait::kChild},  {"pipe_write", Wait::kPipeWrite},
      {"pipe_", Wait::kPipeRead},    {"wait_woken", Wait::kRead},
      {"sk_wait_data", Wait::kRead}, {"tty_read", Wait::kRead},
      {"_connect", Wait::kRead},     {"ep_poll", Wait::kEvents},
      {"epoll", Wait::kEvents},      {"futex", Wait::kEvents},
      {"poll", Wait::kPoll},         {"select", Wait::kPoll}};
  for (const auto& [name, wait] : kFunctions) {
    if (contains(wchan, name)) return wait;
  }
  return Wait::kUnknown;
}

}  // namespace

std::vector<SocketRow> parse_sockets(std::string_view text) {
  std::vector<SocketRow> rows;
  for (const std::string_view line : split(text, '\n')) {
    const auto fields = split_fields(line);
    if (fields.size() < 10) continue;
    const auto local = split(fields[1], ':');
    const auto peer = split(fields[2], ':');
    const auto inode = parse_number<std::uint64_t>(fields[9]);
    if (local.size() != 2 || peer.size() != 2 || !inode) continue;
    if (const auto host = host_from_hex(peer[0])) {
      rows.push_back({*inode, socket_state(fields[3]), parse_hex(local[1]).value_or(0), *host,
                      parse_hex(peer[1]).value_or(0)});
    }
  }
  return rows;
}

Traffic parse_traffic(std::string_view text) {
  Traffic traffic;
  for (const std::string_view line : split(text, '\n')) {
    const auto fields = split_fields(line, " :");
    if (fields.size() < 2) continue;
    (fields[0] == "lo" ? traffic.loopback : traffic.others) +=
        parse_number<Bytes>(fields[1]).value_or(0);
  }
  return traffic;
}

std::vector<LockRow> parse_locks(std::string_view text) {
  std::vector<LockRow> rows;
  for (const std::string_view line : split(text, '\n')) {
    // 1: -> FLOCK  ADVISORY  WRITE 4321 fe:00:1234 0 EOF
    const auto fields = split_fields(line);
    const bool waits = fields.size() > 1 && fields[1] == "->";
    if (fields.size() < 6U + waits) continue;
    const auto pid = parse_number<pid_t>(fields[4 + waits]);
    const auto inode = parse_number<std::uint64_t>(split(fields[5 + waits], ':').back());
    if (pid && inode) rows.push_back({*pid, *inode, waits});
  }
  return rows;
}

Blocked parse_blocked(std::string_view syscall, std::string_view wchan) {
  const auto fields = split_fields(syscall);
  const auto first_argument = fields.size() > 1 ? parse_hex(fields[1]) : std::nullopt;
  switch (fields.empty() ? -1 : parse_number<long>(fields[0]).value_or(-1)) {
    case SYS_read:
    case SYS_readv:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_connect:
      if (first_argument) return {Wait::kRead, static_cast<int>(*first_argument)};
      break;
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
      return {Wait::kSleep};
    case SYS_wait4:
    case SYS_waitid:
      return {Wait::kChild};
#ifdef SYS_select
    case SYS_select:
#endif
    case SYS_pselect6:
      // Python before 3.11 sleeps in a select on no descriptors.
      return {first_argument.value_or(1) == 0 ? Wait::kSleep : Wait::kPoll};
    default:
      break;
  }
  return {wait_in_kernel_function(wchan)};
}

}  // namespace cubake::stall
