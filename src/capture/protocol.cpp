// frame  = length:u32 body
// body   = version:u8 type:u8 fields
// Numbers are little-endian. A string is its length and its bytes; a list is its count and items.

#include "capture/protocol.h"

#include <cstring>

#include "support/error.h"

namespace cubake {
namespace {

constexpr std::uint8_t kProtocolVersion = 2;
constexpr size_t kLengthSize = 4;
constexpr size_t kLargestBody = 256 * kMiB;

enum class MessageType : std::uint8_t { kRequest, kReply, kOutcome };

class FrameWriter {
 public:
  explicit FrameWriter(MessageType type) : bytes_(kLengthSize, '\0') {
    number(kProtocolVersion);
    number(type);
  }

  template <typename Number>
  void number(Number value) {
    const auto bits = static_cast<std::uint64_t>(value);
    for (size_t i = 0; i < sizeof value; ++i) bytes_ += static_cast<char>(bits >> (8 * i));
  }
  void text(std::string_view value) {
    number(static_cast<std::uint32_t>(value.size()));
    bytes_ += value;
  }
  void words(const Words& values) {
    number(static_cast<std::uint32_t>(values.size()));
    for (const std::string& value : values) text(value);
  }
  void outcome(const Outcome& value) {
    std::uint64_t cpu = 0;
    std::memcpy(&cpu, &value.usage.cpu, sizeof cpu);
    number(value.status.code);
    number(value.status.signal);
    text(value.out);
    text(value.err);
    number(cpu);
    number(value.usage.peak_memory);
  }

  std::string finish() {
    const size_t length = bytes_.size() - kLengthSize;
    for (size_t i = 0; i < kLengthSize; ++i) bytes_[i] = static_cast<char>(length >> (8 * i));
    return std::move(bytes_);
  }

 private:
  std::string bytes_;
};

std::uint64_t little_endian(std::string_view bytes) {
  std::uint64_t value = 0;
  for (size_t i = 0; i < bytes.size(); ++i) {
    value |= std::uint64_t{static_cast<unsigned char>(bytes[i])} << (8 * i);
  }
  return value;
}

void require_well_formed(bool condition) {
  if (!condition) throw Error("a malformed message came over the launch's socket");
}

class BodyReader {
 public:
  BodyReader(std::string_view body, MessageType type) : rest_(body) {
    if (number<std::uint8_t>() != kProtocolVersion) {
      throw Error("a message came from another version of cubake");
    }
    require_well_formed(number<MessageType>() == type);
  }

  template <typename Number>
  Number number() {
    return static_cast<Number>(little_endian(take(sizeof(Number))));
  }
  template <typename Choice>
  Choice choice(Choice last) {
    const auto value = number<std::uint8_t>();
    require_well_formed(value <= static_cast<std::uint8_t>(last));
    return static_cast<Choice>(value);
  }
  std::string text() { return std::string(take(number<std::uint32_t>())); }
  Words words() {
    const auto count = number<std::uint32_t>();
    require_well_formed(count <= rest_.size() / kLengthSize);
    Words values(count);
    for (std::string& value : values) value = text();
    return values;
  }
  Outcome outcome() {
    Outcome value{.status = {number<int>(), number<int>()}, .out = text(), .err = text()};
    const auto cpu = number<std::uint64_t>();
    std::memcpy(&value.usage.cpu, &cpu, sizeof cpu);
    value.usage.peak_memory = number<Bytes>();
    require_well_formed(value.usage.cpu >= 0);
    return value;
  }

  void finish() const { require_well_formed(rest_.empty()); }

 private:
  std::string_view take(size_t size) {
    require_well_formed(size <= rest_.size());
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  std::string_view rest_;
};

}  // namespace

std::string encode(const Request& request) {
  FrameWriter writer(MessageType::kRequest);
  writer.number(request.kind);
  writer.text(request.command.program);
  writer.words(request.command.argv);
  writer.text(request.command.cwd);
  writer.words(request.command.env.entries());
  writer.number(request.umask);
  writer.number(request.terminal);
  writer.number(request.group);
  writer.number(request.keep_going);
  writer.number(request.is_ninjas_edge);
  writer.number(request.parent_slot);
  writer.text(request.text);
  writer.number(request.plain_jobs);
  return writer.finish();
}

std::string encode(const Reply& reply) {
  FrameWriter writer(MessageType::kReply);
  writer.number(reply.verdict);
  writer.outcome(reply.outcome);
  writer.number(reply.slot);
  return writer.finish();
}

std::string encode(const Outcome& outcome) {
  FrameWriter writer(MessageType::kOutcome);
  writer.outcome(outcome);
  return writer.finish();
}

std::optional<std::string> take_frame(std::string& buffer) {
  if (buffer.size() < kLengthSize) return std::nullopt;
  const size_t length = little_endian(std::string_view(buffer).substr(0, kLengthSize));
  if (length > kLargestBody) throw Error("a message is larger than the limit of 256 MB");
  if (buffer.size() - kLengthSize < length) return std::nullopt;
  std::string body = buffer.substr(kLengthSize, length);
  buffer.erase(0, kLengthSize + length);
  return body;
}

Request decode_request(std::string_view body) {
  BodyReader reader(body, MessageType::kRequest);
  Request request;
  request.kind = reader.choice(RequestKind::kWithdraw);
  request.command.program = reader.text();
  request.command.argv = reader.words();
  request.command.cwd = reader.text();
  request.command.env = Environment(reader.words());
  request.umask = reader.number<std::uint32_t>();
  request.terminal = reader.choice(true);
  request.group = reader.number<std::uint64_t>();
  request.keep_going = reader.choice(true);
  request.is_ninjas_edge = reader.choice(true);
  request.parent_slot = reader.number<std::uint64_t>();
  request.text = reader.text();
  request.plain_jobs = reader.number<std::uint32_t>();
  reader.finish();
  require_well_formed(request.kind >= RequestKind::kNote || !request.command.argv.empty());
  return request;
}

Reply decode_reply(std::string_view body) {
  BodyReader reader(body, MessageType::kReply);
  Reply reply{reader.choice(Verdict::kRunIt), reader.outcome(), reader.number<std::uint64_t>()};
  reader.finish();
  return reply;
}

Outcome decode_outcome(std::string_view body) {
  BodyReader reader(body, MessageType::kOutcome);
  Outcome outcome = reader.outcome();
  reader.finish();
  return outcome;
}

}  // namespace cubake
