#include "capture/preload/state.h"

#include <dlfcn.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "capture/roles.h"
#include "capture/variables.h"

// glibc 2.34 gave dlsym a new version. The first one lets the library load into programs that
// bring an older glibc.
#if defined(__GLIBC__) && defined(__x86_64__)
__asm__(".symver dlsym, dlsym@GLIBC_2.2.5");
#elif defined(__GLIBC__) && defined(__aarch64__)
__asm__(".symver dlsym, dlsym@GLIBC_2.17");
#endif

// Not null in a Python, under whatever name or script it was started.
extern "C" __attribute__((weak, visibility("default"))) void Py_Initialize();

namespace cubake {
namespace {

constinit PreloadState state;
bool loaded = false;

template <typename Function>
void find_next(Function& function, const char* name) {
  function = reinterpret_cast<Function>(::dlsym(RTLD_NEXT, name));
}

bool remember(FixedText& text, std::string_view variable) {
  const char* value = variable_value(variable);
  return value != nullptr && text.assign({value});
}

// Only Python gets the variable, and the hook takes it out again, so no build can record it.
void put_hook_on_python_path() {
  const char* value = variable_value("PYTHONPATH");
  const std::string_view old = value == nullptr ? "" : value;
  const ListRemainder rest = without_list_item(old, state.hook.view());
  const bool alone = rest.before.empty() && rest.after.empty();
  char* path = static_cast<char*>(::malloc(old.size() + sizeof state.hook + 1));
  if (path == nullptr) return;
  concatenate(path, {state.hook.view(), alone ? "" : ":", rest.before, rest.after});
  ::setenv("PYTHONPATH", path, 1);
  ::free(path);
}

void join_launch() {
  char buffer[PATH_MAX];
  const ssize_t size = ::readlink("/proc/self/exe", buffer, sizeof buffer);
  const std::string_view program(buffer, size < 0 ? 0 : size);
  if (is_among(after_last('/', program), {"cubake", "cubake-client"})) return;

  state.active = remember(state.folder, kFolderVariable) &&
                 remember(state.helpers, kHelpersVariable) &&
                 remember(state.context, kContextVariable) &&
                 state.library.assign({state.helpers.view(), kLibraryName}) &&
                 state.client.assign({state.helpers.view(), kClientName}) &&
                 state.hook.assign({state.helpers.view(), kHookName});
  remember(state.look_ahead, kLookAheadVariable);
  state.in_ninja = is_ninja_name(program);
  if (state.active && &Py_Initialize != nullptr) put_hook_on_python_path();
}

// Another library's constructor may start a program before this has run as one.
__attribute__((constructor)) void load() {
  if (loaded) return;
  loaded = true;
  const int saved_errno = errno;
  find_next(state.execve, "execve");
  find_next(state.execvpe, "execvpe");
  find_next(state.fexecve, "fexecve");
  find_next(state.posix_spawn, "posix_spawn");
  find_next(state.posix_spawnp, "posix_spawnp");
  find_next(state.system, "system");
  find_next(state.popen, "popen");
  join_launch();
  errno = saved_errno;
}

}  // namespace

const char* variable_value(std::string_view name) {
  for (Strings entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    if (const char* value = value_in(*entry, name)) return value;
  }
  return nullptr;
}

const PreloadState& preload_state() {
  load();
  return state;
}

}  // namespace cubake
