#include "capture/protocol.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "support/error.h"

namespace cubake {
namespace {

std::string body_of(std::string frame) { return take_frame(frame).value(); }

Request sample_request() {
  return {RequestKind::kSlot,
          {"/bin/sh", {"sh", "", std::string("a\0\xff", 3)}, "/a b", Environment(Words{"A=1"})},
          077,
          true,
          ~std::uint64_t{0},
          true,
          true,
          std::uint64_t{1} << 40,
          "text",
          6};
}

TEST(Protocol, ARequestKeepsEveryField) {
  const Request sent = sample_request();
  const Request got = decode_request(body_of(encode(sent)));
  EXPECT_EQ(got.kind, sent.kind);
  EXPECT_EQ(got.command.program, sent.command.program);
  EXPECT_EQ(got.command.argv, sent.command.argv);
  EXPECT_EQ(got.command.cwd, sent.command.cwd);
  EXPECT_EQ(got.command.env.entries(), sent.command.env.entries());
  EXPECT_EQ(got.umask, sent.umask);
  EXPECT_TRUE(got.terminal);
  EXPECT_EQ(got.group, sent.group);
  EXPECT_TRUE(got.keep_going);
  EXPECT_EQ(got.parent_slot, sent.parent_slot);
  EXPECT_EQ(got.text, sent.text);
  EXPECT_EQ(got.plain_jobs, sent.plain_jobs);
}

TEST(Protocol, AReplyKeepsEveryField) {
  const Reply got = decode_reply(
      body_of(encode(Reply{Verdict::kRunIt, {{-3, 9}, "o", "e", {1.5, kGiB * 8}}, 5})));
  EXPECT_EQ(got.verdict, Verdict::kRunIt);
  EXPECT_EQ(got.outcome.status.code, -3);
  EXPECT_EQ(got.outcome.status.signal, 9);
  EXPECT_EQ(got.outcome.out, "o");
  EXPECT_EQ(got.outcome.err, "e");
  EXPECT_EQ(got.outcome.usage.cpu, 1.5);
  EXPECT_EQ(got.outcome.usage.peak_memory, kGiB * 8);
  EXPECT_EQ(got.slot, 5u);
}

TEST(Protocol, FramesSurviveAnyDivisionOfTheStream) {
  EXPECT_TRUE(rc::check([](const Words& outputs) {
    std::string stream;
    for (const std::string& out : outputs) stream += encode(Outcome{.out = out});
    const size_t chunk = *rc::gen::inRange(1, 50);
    std::string buffer;
    Words got;
    for (size_t at = 0; at < stream.size(); at += chunk) {
      buffer += stream.substr(at, chunk);
      while (const auto body = take_frame(buffer)) got.push_back(decode_outcome(*body).out);
    }
    RC_ASSERT(got == outputs);
    RC_ASSERT(buffer.empty());
  }));
}

TEST(Protocol, RefusesABodyThatIsShortLongOrOfAnotherKind) {
  const std::string body = body_of(encode(sample_request()));
  for (size_t size = 0; size < body.size(); ++size) {
    EXPECT_THROW(decode_request(body.substr(0, size)), Error) << size;
  }
  EXPECT_THROW(decode_request(body + "x"), Error);
  EXPECT_THROW(decode_reply(body), Error);
  EXPECT_THROW(decode_request("\x01" + body.substr(1)), Error);
  EXPECT_THROW(decode_request(body_of(encode(Request{}))), Error) << "a compile with no argv";
}

TEST(Protocol, ADamagedBodyIsRefusedOrReadExactly) {
  const std::string body = body_of(encode(sample_request()));
  for (size_t at = 0; at < body.size(); ++at) {
    std::string damaged = body;
    damaged[at] ^= '\x81';
    try {
      EXPECT_EQ(body_of(encode(decode_request(damaged))), damaged);
    } catch (const Error& error) {
      EXPECT_TRUE(contains(error.what(), "message"));
    }
  }
}

TEST(Protocol, RefusesAHugeFrameFromItsLengthAlone) {
  std::string buffer = "\xff\xff\xff\x7f";
  EXPECT_THROW(take_frame(buffer), Error);
}

}  // namespace
}  // namespace cubake
