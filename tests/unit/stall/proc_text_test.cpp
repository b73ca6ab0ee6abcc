#include "stall/proc_text.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>
#include <sys/syscall.h>

#include "support/text.h"
#include "system/process_status.h"

namespace cubake::stall {

TEST(ProcText, Sockets) {
  const auto row = [](const std::string& peer, const std::string& state) {
    return " 0: 0100007F:9C40 " + peer + " " + state + " 0:0 00:0 0 1000 0 4242 1 0 20 4\n";
  };
  const auto rows = parse_sockets(
      "  sl  local_address rem_address st tx_queue rx_queue tr tm->when retrnsmt uid timeout\n" +
      row("0100007F:1F90", "01") + row("B80D0120000000000000000001000000:01BB", "02") +
      row("0000000000000000FFFF0000070200C0:0050", "0A") + row("7F:50", "01"));
  ASSERT_EQ(rows.size(), 3U);
  EXPECT_EQ(std::tuple(rows[0].peer_host, rows[0].peer_port, rows[0].local_port, rows[0].inode),
            std::tuple("127.0.0.1", 8080, 40000, 4242));
  EXPECT_EQ(std::pair(rows[1].peer_host, rows[1].state),
            std::pair(std::string("[2001:db8::1]"), SocketState::kConnecting));
  EXPECT_EQ(rows[2].peer_host, "192.0.2.7");
}

TEST(ProcText, LocksAndTraffic) {
  const auto rows = parse_locks(
      "1: FLOCK  ADVISORY  WRITE 10 fe:00:77 0 EOF\n1: -> FLOCK  ADVISORY  WRITE 11 fe:00:77 0 "
      "EOF\n");
  ASSERT_EQ(rows.size(), 2U);
  EXPECT_EQ(std::tuple(rows[0].pid, rows[0].inode, rows[0].waits), std::tuple(10, 77, false));
  EXPECT_EQ(std::tuple(rows[1].pid, rows[1].inode, rows[1].waits), std::tuple(11, 77, true));
  const Traffic traffic = parse_traffic(" face |bytes\n    lo: 5 1\n  eth0:70 2\n ib0: 7 1\n");
  EXPECT_EQ(std::tuple(traffic.loopback, traffic.others), std::tuple(5, 77));
}

TEST(ProcText, AWaitIsToldFromEitherFile) {
  const Blocked read = parse_blocked(std::to_string(SYS_recvfrom) + " 0x1a 0x0", "0");
  EXPECT_EQ(std::tuple(read.wait, read.descriptor), std::tuple(Wait::kRead, 26));
  EXPECT_EQ(parse_blocked(std::to_string(SYS_pselect6) + " 0x0 0x0", "do_select").wait,
            Wait::kSleep);
  EXPECT_EQ(parse_blocked("", "anon_pipe_read").wait, Wait::kPipeRead);
  EXPECT_EQ(parse_blocked("", "ep_poll").wait, Wait::kEvents);
  EXPECT_EQ(parse_blocked("", "poll_schedule_timeout.constprop.0").wait, Wait::kPoll);
  EXPECT_EQ(parse_blocked("running", "0").wait, Wait::kUnknown);
}

RC_GTEST_PROP(ProcText, AProcessMayHaveAnyName, (const std::string& name)) {
  const auto status =
      parse_stat("9 (" + name + ") T 8 9 9 0 -1 0 0 0 0 0 1 2 3 4 20 0 1 0 5 6 70 0");
  RC_ASSERT(status && status->name == name && status->state == 'T' && status->parent == 8);
  RC_ASSERT(status && status->pid == 9 && status->cpu == 0.1);
  RC_ASSERT(status && status->resident == Bytes{70} * ::getpagesize());
}

}  // namespace cubake::stall
