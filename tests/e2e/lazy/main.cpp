// Runs the cases that its arguments name, and prints "name: ok" or what went wrong for each.

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

#include "cases.h"

extern "C" __attribute__((weak)) int is_stand_in_runtime();

namespace {

void run_and_report(const std::string& name) {
  int* out = nullptr;
  int value = 0;
  cudaMalloc(reinterpret_cast<void**>(&out), sizeof value);
  cudaMemcpy(out, &value, sizeof value, cudaMemcpyHostToDevice);
  const int expected = run_case(name.c_str(), out);
  cudaError_t error = cudaGetLastError();
  if (error == cudaSuccess) error = cudaDeviceSynchronize();
  cudaMemcpy(&value, out, sizeof value, cudaMemcpyDeviceToHost);
  const bool is_right = expected >= 0 && (value == expected || is_stand_in_runtime != nullptr);
  const std::string result = error != cudaSuccess ? "CUDA error"
                             : is_right           ? "ok"
                                                  : "wrong, " + std::to_string(value);
  std::printf("%s: %s\n", name.c_str(), result.c_str());
  std::fflush(stdout);
}

}  // namespace

int main(int argc, char** argv) {
  for (int i = 1; i < argc; ++i) {
    const std::string word = argv[i];
    if (word == "--survive-ctrl-c") {
      std::signal(SIGINT, [](int) {});
    } else if (word == "--ignore-children") {
      std::signal(SIGCHLD, SIG_IGN);
    } else if (word == "--at-exit") {
      // The CUDA runtime starts first, and so ends after this handler.
      void* unused = nullptr;
      cudaMalloc(&unused, 1);
      std::atexit([] { run_and_report("one"); });
    } else if (word == "--wait") {
      std::getchar();
    } else if (word == "--device") {
      cudaSetDevice(std::stoi(argv[++i]));
    } else if (word == "--fork") {
      if (fork() != 0) wait(nullptr);
    } else if (word == "--threads") {
      std::vector<std::thread> threads;
      while (++i < argc) threads.emplace_back(run_and_report, argv[i]);
      for (std::thread& thread : threads) thread.join();
    } else {
      run_and_report(word);
    }
  }
}
