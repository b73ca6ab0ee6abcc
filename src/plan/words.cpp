#include "plan/words.h"

#include <sys/stat.h>

#include <cctype>

#include "support/error.h"
#include "support/files.h"

namespace cubake {
namespace {

constexpr off_t kMaxOptionsFileSize = 128 * 1024;

// Collects words from characters, and keeps an empty word if it was quoted.
class WordCollector {
 public:
  void add(std::string_view text) {
    if (!open_) words_.emplace_back();
    open_ = true;
    words_.back() += text;
  }
  void end_word() { open_ = false; }
  bool in_first_word() const { return words_.size() == (open_ ? 1 : 0); }
  Words take(char open_quote) {
    if (open_quote != 0) throw Error("a quotation is not closed");
    return std::move(words_);
  }

 private:
  Words words_;
  bool open_ = false;
};

bool is_blank(char c) { return std::isspace(static_cast<unsigned char>(c)) != 0; }

// Handles quotation marks and the space between words; false for any other character.
bool take_delimiter(char c, char& quote, WordCollector& words) {
  if (quote == 0 && is_blank(c)) {
    words.end_word();
  } else if (quote == 0 && (c == '"' || c == '\'')) {
    quote = c;
    words.add("");
  } else if (quote != 0 && c == quote) {
    quote = 0;
  } else {
    return false;
  }
  return true;
}

std::string_view variable_name(std::string_view text) {
  const auto end = std::find_if(text.begin(), text.end(),
                                [](unsigned char c) { return std::isalnum(c) == 0 && c != '_'; });
  return text.substr(0, end - text.begin());
}

}  // namespace

Words split_shell_command(std::string_view line, const Environment& variables) {
  WordCollector words;
  char quote = 0;
  for (size_t i = 0; i < line.size(); ++i) {
    const std::string_view c = line.substr(i, 1);
    if (take_delimiter(line[i], quote, words)) continue;
    if (quote == '\'') {
      words.add(c);
    } else if (c == "\\" && i + 1 < line.size()) {
      const bool escapes = quote == 0 || contains("$`\"\\", line.substr(i + 1, 1));
      words.add(escapes ? line.substr(++i, 1) : c);
    } else if (c == "$" && quote != 0 && words.in_first_word()) {
      const std::string_view name = variable_name(line.substr(i + 1));
      const auto value = variables.find(name);
      if (!value) throw Error("a step uses an unknown variable");
      words.add(*value);
      i += name.size();
    } else if (contains(quote == 0 ? "$`\\|&;<>()*?[{~#" : "$`", c)) {
      throw Error("a step needs the shell, for " + std::string(c));
    } else {
      words.add(c);
    }
  }
  return words.take(quote);
}

Words split_response_file(std::string_view text) {
  WordCollector words;
  char quote = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\\') {
      const std::string_view next = text.substr(++i, 1);
      // In these places libiberty has had two sets of rules: its own, and the shell's.
      if (next == "\n" || quote == '\'' || (quote == '"' && !contains("$`\"\\", next))) {
        throw Error("a response file has a backslash that compilers read differently");
      }
      words.add(next);
    } else if (!take_delimiter(text[i], quote, words)) {
      words.add(text.substr(i, 1));
    }
  }
  return words.take(quote);
}

Words split_nvcc_flags(std::string_view text) {
  // nvcc documents no rules for these, and they differ from both gcc's and the shell's.
  if (text.find_first_of("\\'") != std::string_view::npos) {
    throw Error("an options file or NVCC_*_FLAGS has a backslash or a single quote");
  }
  return split_response_file(text);
}

Words split_nvcc_variable(std::string_view name, std::string_view value) {
  if (value.find_first_of("\"\n\r\f\v") != std::string_view::npos) {
    throw Error(std::string(name) + " has quotation marks or several lines");
  }
  return split_nvcc_flags(value);
}

std::string read_options_file(const std::string& path) {
  struct stat info {};
  if (::stat(path.c_str(), &info) != 0) throw system_error("cannot read " + path);
  if (!S_ISREG(info.st_mode) || info.st_size > kMaxOptionsFileSize) {
    throw Error(path + " is not a regular file of at most 128 kB");
  }
  std::string text = read_file(path);
  if (text.find('\0') != std::string::npos) throw Error(path + " is not text");
  return text;
}

}  // namespace cubake
