#include "toolchain/translations.h"

#include <fmt/format.h>
#include <libintl.h>

#include <array>
#include <clocale>
#include <map>

#include "support/files.h"
#include "support/text.h"

namespace cubake {
namespace {

constexpr int kOldestGcc = 7;
constexpr int kNewestGcc = 24;

// The keys of the catalogs, some as several releases spell them. A phrase precedes its parts.
constexpr const char* kOfGcc[] = {"internal compiler error: ",
                                  "fatal error: ",
                                  "error: ",
                                  "warning: ",
                                  "note: ",
                                  "cannot execute %qs: %s",
                                  "cannot find %qs",
                                  "%s signal terminated program %s",
                                  "%s terminated with signal %d [%s]%s",
                                  "ld returned %d exit status",
                                  "%s returned %d exit status"};
constexpr const char* kOfLd[] = {"%P: cannot find %s: %E\n",
                                 "%P: cannot find %s\n",
                                 "%X%P: %H: undefined reference to `%pT'\n",
                                 "%X%P: %C: undefined reference to `%pT'\n",
                                 "%X%C: undefined reference to `%T'\n",
                                 "%X%P: %H: multiple definition of `%pT'",
                                 "%X%P: %C: multiple definition of `%pT'"};
constexpr const char* kOfLibc[] = {"No such file or directory",
                                   "No space left on device",
                                   "Disk quota exceeded",
                                   "Cannot allocate memory",
                                   "Resource temporarily unavailable",
                                   "Segmentation fault",
                                   "Killed"};

// The texts of a format, which have one directive between each two of them.
struct Format {
  Words texts = {""};
  std::vector<size_t> arguments;  ///< The number of each directive's, from 1.
};

Format read_format(std::string_view spelling) {
  const std::string text = replace_all(replace_all(spelling, "%X", ""), "\n", "");
  Format format;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '%') {
      format.texts.back() += text[i];
      continue;
    }
    const auto number = parse_number<size_t>(text.substr(i + 1, 1));
    format.arguments.push_back(number.value_or(format.arguments.size() + 1));
    format.texts.emplace_back();
    i = std::min(text.find_first_not_of("0123456789$qp", i + 1), text.size());
  }
  return format;
}

struct Phrase {
  Format translated;
  Format english;

  // A phrase that opens with a value starts after the last label, such as "gcc: ".
  size_t start_in(const std::string& line) const {
    const Words& texts = translated.texts;
    if (!texts[0].empty() || texts.size() < 2) return line.find(texts[0]);
    const size_t label = line.substr(0, line.find(texts[1])).rfind(": ");
    return label == std::string::npos ? 0 : label + 2;
  }

  void turn_back(std::string& line) const {
    const Words& texts = translated.texts;
    const size_t start = start_in(line);
    if (start == std::string::npos) return;
    size_t at = start + texts[0].size();
    std::map<size_t, std::string> values;
    for (size_t i = 1; i < texts.size(); ++i) {
      const bool ends_line = i + 1 == texts.size() && texts[i].empty();
      const size_t end = ends_line ? line.size() : line.find(texts[i], at);
      if (end == std::string::npos) return;
      values[translated.arguments[i - 1]] = line.substr(at, end - at);
      at = end + texts[i].size();
    }
    std::string result = english.texts[0];
    for (size_t i = 1; i < english.texts.size(); ++i) result += values[i] + english.texts[i];
    line.replace(start, at - start, result);
  }
};

// For this thread alone, so that cubake's own numbers and messages stay as they are.
class UsersLocale {
 public:
  UsersLocale() = default;
  UsersLocale(const UsersLocale&) = delete;
  UsersLocale& operator=(const UsersLocale&) = delete;
  ~UsersLocale() {
    ::uselocale(before_);
    if (users_ != nullptr) ::freelocale(users_);
  }

 private:
  locale_t users_ = ::newlocale(LC_CTYPE_MASK | LC_MESSAGES_MASK, "", nullptr);
  locale_t before_ = ::uselocale(users_);
};

Words catalogs_of_gcc() {
  Words names = {"gcc"};
  for (int major = kNewestGcc; major >= kOldestGcc; --major)
    names.push_back(fmt::format("gcc-{}", major));
  return names;
}

std::vector<Phrase> read_phrases() {
  std::vector<Phrase> phrases;
  const auto add = [&](const std::string& catalog, const auto& keys) {
    for (const char* key : keys) {
      const std::string_view translated = ::dgettext(catalog.c_str(), key);
      if (translated == key) continue;
      // ld may end its line after its own name and the function's.
      const auto last_line = [&](std::string_view text) {
        const size_t name = contains(key, "%P: %") ? text.find("%P") : text.npos;
        return read_format(name == text.npos
                               ? text
                               : text.substr(std::min(text.find('%', name + 1), text.size())));
      };
      phrases.push_back({last_line(translated), last_line(key)});
    }
  };
  const UsersLocale locale;
  add("ld", kOfLd);
  for (const std::string& catalog : catalogs_of_gcc()) add(catalog, kOfGcc);
  add("bash", std::array{"%s: command not found"});
  add("libc", kOfLibc);
  return phrases;
}

}  // namespace

bool gcc_has_translation(const Environment& env) {
  for (const char* variable : {"LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"}) {
    const std::string value = env.get(variable);
    for (const std::string_view locale : split_fields(value, ":")) {
      for (const char* ends : {".@", "_.@"}) {
        for (const char* folder : {"locale", "locale-langpack"}) {
          const std::string_view language = locale.substr(0, locale.find_first_of(ends));
          if (any_starts_with(
                  list_folder(fmt::format("/usr/share/{}/{}/LC_MESSAGES", folder, language)),
                  {"gcc"}))
            return true;
        }
      }
    }
  }
  return false;
}

std::string in_english(std::string_view messages) {
  static const std::vector<Phrase> phrases = read_phrases();
  if (phrases.empty()) return std::string(messages);
  Words lines;
  for (const std::string_view original : split(messages, '\n')) {
    std::string& line = lines.emplace_back(original);
    for (const Phrase& phrase : phrases) phrase.turn_back(line);
    line = replace_all(replace_all(line, "\uff1a", ": "), "\u00a0:", ":");  // Other colons.
  }
  return join(lines, "\n");
}

}  // namespace cubake
