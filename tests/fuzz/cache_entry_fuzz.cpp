// Whatever is in a cache entry, or in a file or address that the cache reads, reading it gives a
// miss, a result or an Error.

#include <sys/mman.h>

#include <cstdint>
#include <sstream>

#include "cache/archive_format.h"
#include "cache/digest_scope.h"
#include "cache/remote/address.h"
#include "cache/remote/aws_settings.h"
#include "cache/results.h"
#include "cache/stable_names.h"
#include "cache/store/entry.h"
#include "support/error.h"
#include "support/fd.h"

namespace {

struct OneEntry : cubake::Store {
  std::optional<std::string> get(const cubake::Digest&) override { return bytes; }
  bool put(const cubake::Digest&, std::string_view) override { return true; }
  std::string bytes;
};

template <typename Read>
void may_refuse(Read read) {
  try {
    read();
  } catch (const cubake::Error&) {
    return;
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, size_t size) {
  OneEntry store;
  store.bytes.assign(data, data + size);
  cubake::open_entry({}, store.bytes);
  const cubake::StableNames names({{"/v", "/__cubake__/venv"}}, "/w");
  names.real_text(names.stable_text(names.stable_markers(store.bytes)));
  cubake::without_closing_comments(store.bytes);
  cubake::read_ini_section(store.bytes, "default");
  const cubake::Fd library(::memfd_create("library", 0));
  cubake::write_all(library.get(), store.bytes);
  cubake::digest_of_interface(library.get());

  cubake::Results results(store);
  results.keep({}, {});
  may_refuse([&] { results.find({}, [](std::string_view) { return std::nullopt; }); });
  may_refuse([&] { results.explain_absence("", {}); });
  may_refuse([&] { cubake::parse_remote_address(store.bytes); });
  results.merge_entry({}, store.bytes);
  std::istringstream archive("cubake archive 1\n" + store.bytes);
  may_refuse([&] { cubake::read_archive(archive, [](const auto&) {}); });
  return 0;
}
