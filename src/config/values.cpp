#include "config/values.h"

#include <fmt/format.h>

#include "support/error.h"
#include "support/text.h"

namespace cubake {

bool read_switch(std::string_view value) {
  const std::string word = to_lower(trim(value));
  if (is_one_of(word, {"1", "true", "yes", "on"})) return true;
  if (is_one_of(word, {"0", "false", "no", "off"})) return false;
  throw Error("true or false");
}

unsigned read_count(std::string_view value, unsigned most) {
  const unsigned count = parse_number<unsigned>(trim(value)).value_or(0);
  if (count == 0 || count > most) throw Error(fmt::format("a whole number from 1 to {}", most));
  return count;
}

Bytes read_size(std::string_view value) {
  const auto size = parse_size(value);
  if (!size || *size < kMiB) throw Error("a size of at least 1M, such as 800M or 24G");
  return *size;
}

std::string read_path(std::string_view value) {
  if (value.empty()) throw Error("a path");
  return std::string(value);
}

void store_value(const std::function<void(std::string_view)>& store, std::string_view value,
                 std::string_view origin) {
  try {
    store(value);
  } catch (const Error& wanted) {
    throw Error(fmt::format("{} is '{}', but should be {}", origin, value, wanted.what()));
  }
}

}  // namespace cubake
