#include "load/record.h"

#include "cache/fields.h"
#include "cache/store/entry.h"
#include "support/error.h"

namespace cubake::load {
namespace {

constexpr std::string_view kRecordVersion = "cubake library 4";
constexpr Bytes kLargestRecord = 256 * kMiB;

// The one list of a record's fields, for writing and for reading.
void for_each_field(auto& record, auto visit) {
  auto& choices = record.choices;
  [&](auto&... fields) { (visit(fields), ...); }(
      record.made, record.error, record.library, record.namespaces, choices.packages,
      choices.torch_abi_flags, choices.targets, record.torch, record.processor, record.gpus,
      record.prerequisites, record.commands, record.compiles.all, record.compiles.apart_from_files,
      record.link.all, record.link.apart_from_files, record.own_files, record.own_absences);
}

std::string to_field(const std::string& text) { return text; }
std::string to_field(std::int64_t number) { return std::to_string(number); }
std::string to_field(const Targets& targets) { return format_target_list(targets); }
std::string to_field(const Words& words) {
  std::string bytes;
  for (const std::string& word : words) append_field(bytes, word);
  return bytes;
}

void from_field(std::string_view field, std::string& text) { text = field; }
void from_field(std::string_view field, Targets& targets) { targets = parse_target_list(field); }
void from_field(std::string_view field, std::int64_t& number) {
  number = parse_number<std::int64_t>(field).value_or(0);
}
void from_field(std::string_view field, Words& words) {
  const auto fields = read_fields(field);
  words.assign(fields.begin(), fields.end());
}

}  // namespace

std::string encode(const Record& record, const Digest& key) {
  std::string bytes;
  append_field(bytes, kRecordVersion);
  for_each_field(record, [&](const auto& value) { append_field(bytes, to_field(value)); });
  return seal_entry(key, bytes);
}

std::optional<Record> decode_record(std::string_view bytes, const Digest& key) {
  const std::string body = open_entry(key, bytes, kLargestRecord).value_or("");
  try {
    const auto fields = read_fields(body);
    size_t next = 0;
    if (fields.at(next++) != kRecordVersion) return std::nullopt;
    Record record;
    for_each_field(record, [&](auto& value) { from_field(fields.at(next++), value); });
    return record;
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

}  // namespace cubake::load
