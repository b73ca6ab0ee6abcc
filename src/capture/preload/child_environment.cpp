#include "capture/preload/child_environment.h"

#include "capture/variables.h"

namespace cubake {
namespace {

constexpr size_t kAddedEntries = 8;
constexpr size_t kRoomForNames = 256;

struct ListItem {
  std::string_view variable;
  std::string_view item;
};

size_t count_entries(Strings env) {
  size_t count = 0;
  while (env != nullptr && env[count] != nullptr) ++count;
  return count;
}

class EnvironmentBuilder {
 public:
  EnvironmentBuilder(Strings env, void* room) : entries_(static_cast<char**>(room)) {
    const size_t count = count_entries(env);
    text_ = reinterpret_cast<char*>(entries_ + count + kAddedEntries);
    for (size_t i = 0; i < count; ++i) entries_[size_++] = env[i];
  }

  void set(std::string_view name, std::string_view value) {
    char** entry = find(name);
    if (entry != nullptr && value == value_in(*entry, name)) return;
    (entry == nullptr ? entries_[size_++] : *entry) = store({name, "=", value});
  }

  void append(const ListItem& added) {
    char** entry = find(added.variable);
    if (entry == nullptr) return set(added.variable, added.item);
    if (without_list_item(value_in(*entry, added.variable), added.item).found) return;
    *entry = store({*entry, ":", added.item});
  }

  void take_out(const ListItem& taken) {
    char** entry = find(taken.variable);
    if (entry == nullptr) return;
    const std::string_view list = value_in(*entry, taken.variable);
    const ListRemainder rest = without_list_item(list, taken.item);
    if (list == taken.item) {
      erase(entry);
    } else if (rest.found) {
      *entry = store({taken.variable, "=", rest.before, rest.after});
    }
  }

  void erase_starting_with(std::string_view prefix) {
    for (size_t i = size_; i-- > 0;) {
      if (std::string_view(entries_[i]).starts_with(prefix)) erase(entries_ + i);
    }
  }

  Strings finish() {
    entries_[size_] = nullptr;
    return entries_;
  }

 private:
  char** find(std::string_view name) {
    for (size_t i = size_; i-- > 0;) {
      if (value_in(entries_[i], name) != nullptr) return entries_ + i;
    }
    return nullptr;
  }

  void erase(char** entry) {
    --size_;
    for (; entry < entries_ + size_; ++entry) entry[0] = entry[1];
  }

  char* store(std::initializer_list<std::string_view> parts) {
    char* start = text_;
    text_ = concatenate(text_, parts);
    return start;
  }

  char** entries_;
  size_t size_ = 0;
  char* text_;
};

}  // namespace

std::string_view look_ahead_folder() {
  const char* folder = variable_value(kLookAheadVariable);
  return folder != nullptr ? folder : preload_state().look_ahead.view();
}

size_t room_for_environment(Strings env, std::string_view call) {
  const PreloadState& state = preload_state();
  const size_t count = count_entries(env);
  size_t room = (count + kAddedEntries) * sizeof(char*) + kRoomForNames + call.size() +
                look_ahead_folder().size();
  for (const FixedText* text : {&state.folder, &state.helpers, &state.context, &state.library}) {
    room += text->view().size();
  }
  for (size_t i = 0; i < count; ++i) {
    const std::string_view entry = env[i];
    for (const std::string_view list : {"LD_PRELOAD", "ASAN_OPTIONS", "PYTHONPATH"}) {
      if (entry.starts_with(list)) room += entry.size();
    }
  }
  return room;
}

Strings watched_environment(Strings env, std::string_view call, void* room) {
  const PreloadState& state = preload_state();
  EnvironmentBuilder builder(env, room);
  builder.append({"LD_PRELOAD", state.library.view()});
  builder.append({"ASAN_OPTIONS", kAsanExemption});
  builder.set(kFolderVariable, state.folder.view());
  builder.set(kHelpersVariable, state.helpers.view());
  builder.set(kContextVariable, state.context.view());
  if (!look_ahead_folder().empty()) builder.set(kLookAheadVariable, look_ahead_folder());
  if (!call.empty()) builder.set(kCallVariable, call);
  return builder.finish();
}

Strings unwatched_environment(Strings env, void* room) {
  const PreloadState& state = preload_state();
  EnvironmentBuilder builder(env, room);
  builder.erase_starting_with(kCaptureVariablePrefix);
  builder.take_out({"LD_PRELOAD", state.library.view()});
  builder.take_out({"ASAN_OPTIONS", kAsanExemption});
  builder.take_out({"PYTHONPATH", state.hook.view()});
  return builder.finish();
}

}  // namespace cubake
