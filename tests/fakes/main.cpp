// A stand-in for gcc, nvcc and nvcc's tools. A source is a script, one order to a line:
//
//   memory MB          take that much more        sleep SECONDS
//   say TEXT           print it on stderr         fail [STATUS]
//   log FILE TEXT      append a line; `%t` in TEXT is the target, `%p` the process
//   await FILE LINES   wait until the file has that many lines; fails after a minute
//   killed-once FILE   die by SIGKILL, unless the file exists; makes it
//
// gcc obeys them. Under nvcc, each target's cicc does, and the other tools only copy their input.
// The output holds the script and the -D options.
//
// A copy of this program that has NAME.script beside it runs that instead. This gives tests a
// compiler of their own which cubake does not take for a wrapper.

#include <fcntl.h>
#include <fmt/format.h>

#include <csignal>
#include <cstdlib>
#include <list>
#include <thread>

#include "support/fd.h"
#include "support/files.h"
#include "support/process.h"

namespace cubake {
namespace {

std::string value_after(const Words& words, std::string_view option) {
  const auto found = std::find(words.begin(), words.end(), option);
  return found == words.end() || found + 1 == words.end() ? "" : found[1];
}

std::string input_in(const Words& words) {
  for (size_t i = 1; i < words.size(); ++i) {
    const bool is_value =
        words[i].starts_with('-') || starts_with_any(words[i - 1], {"-o", "--gen_c_", "--stub_"});
    if (!is_value &&
        is_one_of(extension_of(words[i]), {".c", ".cc", ".cpp", ".cu", ".ii", ".ptx"})) {
      return words[i];
    }
  }
  return "";
}

void pause_for(double seconds) {
  std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
}

void await_lines(const std::string& path, long lines) {
  for (const Seconds deadline = monotonic_now() + 60; monotonic_now() < deadline; pause_for(0.01)) {
    const std::string text = try_read_file(path).value_or("");
    if (std::count(text.begin(), text.end(), '\n') >= lines) return;
  }
  write_all(STDERR_FILENO, "error: waited in vain for " + path + '\n');
  std::exit(1);
}

void obey(std::string_view script, const std::string& target) {
  std::list<std::string> memory;
  for (const std::string_view line : split_fields(script, "\n")) {
    std::vector<std::string_view> words = split_fields(line);
    words.resize(3);
    const std::string first(words[1]);
    const double number = parse_number<double>(first).value_or(1);
    if (words[0] == "memory") memory.emplace_back(static_cast<size_t>(number * kMiB), 'x');
    if (words[0] == "sleep") pause_for(number);
    if (words[0] == "say") write_all(STDERR_FILENO, std::string(line.substr(4)) + '\n');
    if (words[0] == "fail") std::exit(static_cast<int>(number));
    if (words[0] == "await") await_lines(first, parse_number<long>(words[2]).value_or(1));
    if (words[0] == "log") {
      const std::string text(trim(line.substr(line.find(first) + first.size())));
      const Fd log(::open(first.c_str(), O_WRONLY | O_APPEND | O_CREAT, 0666));
      write_all(
          log.get(),
          replace_all(replace_all(text, "%t", target), "%p", std::to_string(::getpid())) + '\n');
    }
    if (words[0] == "killed-once" && !exists(first)) {
      write_file(first, "");
      ::raise(SIGKILL);
    }
  }
}

Words targets_in(const Words& words) {
  Words targets;
  for (const std::string& word : words) {
    const size_t at = word.find("arch=compute_");
    if (at != std::string::npos) targets.push_back(word.substr(at + 13, word.find(',') - at - 13));
  }
  return targets.empty() ? Words{"80"} : targets;
}

void print_dry_run(const Words& words) {
  const std::string source = input_in(words);
  const std::string stem = join_path(value_after(words, "--keep-dir"), "k");
  std::string text = fmt::format(
      "#$ PATH={0}\n#$ gcc -E {1} -o {2}.cpp4.ii\n"
      "#$ cudafe++ --gen_c_file_name {2}.cpp --stub_file_name k.stub.c --gen_module_id_file "
      "--module_id_file_name {2}.module_id {2}.cpp4.ii\n",
      folder_of(real_path("/proc/self/exe").value_or("")), source, stem);
  std::string images;
  for (const std::string& target : targets_in(words)) {
    text += fmt::format(
        "#$ gcc -D__CUDA_ARCH__={0}0 -E {1} -o {2}.{0}.ii\n"
        "#$ cicc -arch compute_{0} --module_id_file_name {2}.module_id --stub_file_name "
        "{2}{3}.stub.c "
        "{2}.{0}.ii -o {2}.{0}.ptx\n#$ ptxas -arch=sm_{0} {2}.{0}.ptx -o {2}.{0}.cubin\n",
        target, source, stem, images.empty() ? "" : target);
    images += fmt::format(" --image3=kind=elf,file={}.{}.cubin", stem, target);
  }
  text += fmt::format("#$ fatbinary{0} --embedded-fatbin={1}.fatbin.c\n#$ gcc -c {1}.cpp -o {2}\n",
                      images, stem, value_after(words, "-o"));
  write_all(STDERR_FILENO, text);
}

int act_as(const Words& words) {
  const std::string_view tool = base_name(words[0]);
  const auto has = [&](std::string_view word) {
    return std::find(words.begin(), words.end(), word) != words.end();
  };
  if (has("--dryrun")) return print_dry_run(words), 0;
  // cubake knows a real tool from a wrapper by one of these texts.
  if (has("--signatures")) {
    return !write_all(STDOUT_FILENO,
                      "Using built-in specs, nvcc.profile, Cuda compilation tools\n");
  }
  const std::string input = input_in(words);
  std::string text = input.empty() ? "" : read_file(input);
  if (tool == "cicc" || tool == "nvcc" || has("-c")) obey(text, value_after(words, "-arch"));
  if (tool == "cudafe++") text = replace_all(text, "\n", ";").insert(0, "host:");
  if (has("-E")) text.insert(0, "# 1 \"" + input + "\"\n");

  for (const std::string& word : words) {
    if (word.starts_with("-D")) text += word + '\n';
    if (word.starts_with("--embedded-fatbin=")) write_file(word.substr(word.find('=') + 1), "");
  }
  if (has("-MF") && has("-c")) {
    write_file(value_after(words, "-MF"),
               value_after(words, has("-MQ") ? "-MQ" : "-o") + ": " + input + '\n');
  }
  if (has("--gen_module_id_file")) write_file(value_after(words, "--module_id_file_name"), "id");
  if (tool == "cicc") write_file(value_after(words, "--stub_file_name"), "");
  for (const char* option : {"-o", "--gen_c_file_name"}) {
    if (has(option)) write_file(value_after(words, option), text);
  }
  return 0;
}

}  // namespace
}  // namespace cubake

int main(int argc, char** argv) {
  try {
    const std::string script = cubake::real_path("/proc/self/exe").value_or("") + ".script";
    ::execv(script.c_str(), argv);
    return cubake::act_as(cubake::Words(argv, argv + argc));
  } catch (const std::exception& error) {
    cubake::write_all(STDERR_FILENO, std::string("error: ") + error.what() + '\n');
    return 1;
  }
}
