// cubake-load finds or builds one library for Python's `cubake.load`.

#include <csignal>

#include "load/building.h"
#include "load/caller.h"
#include "load/load.h"

int main() {
  using namespace cubake;
  ::signal(SIGCHLD, SIG_DFL);  // If it were ignored, no exit status could be read.
  try {
    load::serve(load::parse_request(load::hear_request()), Environment::current());
    return 0;
  } catch (const load::TorchMustBeAsked&) {
    load::tell("ask_torch", "");
  } catch (const std::exception& error) {
    load::tell("error", error.what());
  }
  return 1;
}
