#pragma once
// The last build's record, as it is kept in the cache folder: one JSON object with a version.

#include "report/record.h"

namespace cubake {

std::string_view name_of(CommandEnd end);
std::string_view name_of(StepEnd end);

/// Every text is made printable, and so valid UTF-8; a command's output keeps its newlines.
std::string encode_record(const BuildRecord& record);
/// Throws Error on anything malformed. In the result every text is printable, every index is in
/// range and every time is finite.
BuildRecord decode_record(std::string_view text);

void save_last_record(const BuildRecord& record, const std::string& cache_dir);
BuildRecord load_last_record(const std::string& cache_dir);

}  // namespace cubake
