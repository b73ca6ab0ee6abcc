// The bytes as a stream from the socket, and as a command line with a null after each word.

#include <cstdint>
#include <cstdlib>

#include "capture/client/ninja_options.h"
#include "capture/client/torch_manifest.h"
#include "capture/protocol.h"
#include "capture/roles.h"
#include "capture/variables.h"
#include "support/error.h"

namespace {

using namespace cubake;

// Whatever is accepted has one spelling.
template <typename Decode>
void check_round_trip(std::string_view body, Decode decode) {
  try {
    std::string frame = encode(decode(body));
    if (take_frame(frame) != body) std::abort();
  } catch (const Error&) {
    return;
  }
}

void check_stream(std::string stream) {
  try {
    while (const auto body = take_frame(stream)) {
      check_round_trip(*body, decode_request);
      check_round_trip(*body, decode_reply);
      check_round_trip(*body, decode_outcome);
    }
  } catch (const Error&) {
    return;
  }
}

void check_command_line(std::string_view bytes) {
  Words words;
  for (const std::string_view word : split(bytes, '\0')) words.emplace_back(word);
  if (words.empty()) return;
  std::vector<const char*> argv;
  for (const std::string& word : words) argv.push_back(word.c_str());
  argv.push_back(nullptr);
  if (role_of(words[0], argv.data()) == Role::kEdge) std::abort();
  if (is_lone_compiler_call(words[0]) && !is_simple_shell_line(words[0])) std::abort();
  const auto call = read_ninja_call(words);
  if (call && read_ninja_call(with_ninja_jobs(words, *call, 7)).value().jobs != 7U) std::abort();
  if (is_torch_manifest("ninja_required_version = 1.3\n" + words[0] + "\ninclude x")) std::abort();
  const ListRemainder rest = without_list_item(words.front(), words.back());
  if (rest.before.size() + rest.after.size() > words.front().size()) std::abort();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, size_t size) {
  const std::string bytes(reinterpret_cast<const char*>(data), size);
  check_stream(bytes);
  check_command_line(bytes);
  return 0;
}
