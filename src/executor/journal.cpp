#include "executor/journal.h"

namespace cubake {
namespace {

constexpr size_t kMaxNotes = 100;
constexpr size_t kMaxMemorySamples = 4000;

// Halves the number of samples, and keeps the larger of each pair.
void thin_out(std::vector<MemorySample>& samples) {
  for (size_t i = 0; 2 * i + 1 < samples.size(); ++i) {
    samples[i] = samples[samples[2 * i].used > samples[2 * i + 1].used ? 2 * i : 2 * i + 1];
  }
  samples.resize(samples.size() / 2);
}

}  // namespace

bool Journal::note(const std::string& text) {
  Words& notes = record.notes;
  if (notes.size() == kMaxNotes || std::count(notes.begin(), notes.end(), text) > 0) return false;
  notes.push_back(text);
  return true;
}

void Journal::add_headers(const std::vector<HeaderCost>& costs) {
  for (const HeaderCost& cost : costs) {
    const auto [entry, is_new] = header_index.emplace(cost.path, record.headers.size());
    if (is_new) record.headers.push_back({cost.path});
    record.headers[entry->second].bytes += cost.bytes;
    record.headers[entry->second].files += cost.files;
  }
}

void Journal::sample_memory(Bytes used, Bytes budget) {
  record.peak_memory = std::max(record.peak_memory, used);
  std::vector<MemorySample>& samples = record.memory;
  const Seconds time = now();
  if (!samples.empty() && time - samples.back().time < std::max(0.1, time / kMaxMemorySamples)) {
    samples.back().used = std::max(samples.back().used, used);
    return;
  }
  if (samples.size() == kMaxMemorySamples) thin_out(samples);
  samples.push_back({time, used, budget});
}

void Journal::add_kernels(const std::string& source, const std::vector<KernelResources>& kernels) {
  for (const KernelResources& kernel : kernels) {
    if (record.kernels.size() < kMostKernels) record.kernels.push_back({source, kernel});
  }
}

}  // namespace cubake
