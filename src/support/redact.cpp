#include "support/redact.h"

#include <cctype>

#include "support/files.h"

namespace cubake {
namespace {

constexpr std::string_view kMask = "***";
constexpr std::string_view kEndOfValue = " \t\r\n\"'";
// Shorter values turn up by chance, so they are hidden only beside their names.
constexpr size_t kShortestBareSecret = 6;

bool is_name_byte(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '-';
}

bool is_secret_word(std::string_view word) {
  for (const std::string_view ending :
       {"token", "secret", "password", "passwd", "passphrase", "credential", "credentials",
        "apikey", "accesskey", "secretkey", "privatekey"}) {
    if (word.ends_with(ending)) return true;
  }
  return is_one_of(word, {"key", "pass", "auth", "authorization", "pat", "cookie", "signature"});
}

bool is_secret(std::string_view name, std::string_view value) {
  if (name.starts_with("-D")) name.remove_prefix(2);
  const std::string lower = to_lower(name);
  const auto parts = split_fields(lower, "_-");
  if (value.empty() || parts.empty()) return false;
  if (is_secret_word(parts.back()) || (parts.size() > 1 && parts.back() == "pwd")) return true;
  // KEY_TYPE=int, TOKEN_DIM=128 and USE_KEY_CACHE=ON are settings, and a rerun needs them.
  const bool is_setting = is_one_of(parts.back(), {"type", "dtype", "t"}) ||
                          (value.size() <= 5 && parse_number<int>(value)) ||
                          is_one_of(to_lower(value), {"on", "off", "true", "false", "yes", "no"});
  return !is_setting && std::any_of(parts.begin(), parts.end(), is_secret_word);
}

// Whether `value`, as the word after `word`, is a secret.
bool announces_secret(std::string_view word, std::string_view value) {
  if (is_one_of(word, {"-u", "--user", "--proxy-user"})) return contains(value, ":");
  if (is_one_of(word, {"Bearer", "Basic"})) return !value.empty();
  return word.starts_with("--") && !value.starts_with("--") &&
         std::all_of(word.begin(), word.end(), is_name_byte) && is_secret(word, value);
}

// Copies a text from left to right, with some parts masked.
class Masker {
 public:
  Masker(std::string_view text, Words& found) : text_(text), found_(found) {}

  void mask(size_t start, size_t end) {
    if (start < copied_ || end <= start) return;
    found_.emplace_back(text_.substr(start, end - start));
    result_.append(text_.substr(copied_, start - copied_)).append(kMask);
    copied_ = end;
  }
  std::string finish() { return result_.append(text_.substr(copied_)); }

 private:
  std::string_view text_;
  Words& found_;
  std::string result_;
  size_t copied_ = 0;
};

size_t find_or_end(std::string_view text, std::string_view any_of, size_t from) {
  return std::min(text.find_first_of(any_of, from), text.size());
}

std::string mask_urls(std::string_view text, Words& found) {
  Masker masker(text, found);
  for (size_t at = 0; (at = text.find("://", at)) != std::string_view::npos;) {
    const size_t start = at + 3;
    const size_t end = find_or_end(text, " \t\r\n\"", start);
    const std::string_view url = text.substr(start, end - start);
    // People paste passwords with a bare `/` or `#` in them; `host/repo@tag` has no colon in front.
    const size_t slash = find_or_end(url, "/?#", 0);
    const size_t colon = url.find(':');
    const bool has_colon =
        colon < slash && !parse_number<unsigned>(url.substr(colon + 1, slash - colon - 1));
    size_t sign = url.substr(0, slash).rfind('@');
    if (sign == std::string_view::npos && has_colon) sign = url.rfind('@');
    size_t rest = 0;
    if (sign != std::string_view::npos) {
      if (colon < sign) found.emplace_back(url.substr(colon + 1, sign - colon - 1));
      if (url.substr(0, sign) != "git") masker.mask(start, start + sign);
      rest = sign;
    }
    const size_t query = find_or_end(url, "?", rest);
    // A conda channel's token, and a second URL in a list, come before any query.
    if (const size_t token = find_or_end(url, "/", rest);
        token > 0 && url.substr(token).starts_with("/t/") && token < query) {
      masker.mask(start + token + 3, start + find_or_end(url, "/?", token + 3));
    }
    if (const size_t next = url.find("://", rest); next < query) {
      at = start + next;
      continue;
    }
    masker.mask(start + query + 1, end);
    at = end;
  }
  return masker.finish();
}

// Where the value that starts at `start` ends, quotes included.
size_t end_of_value(std::string_view text, size_t start) {
  const size_t quote = start + (text.substr(start).starts_with('\\') ? 1 : 0);
  if (quote >= text.size() || (text[quote] != '"' && text[quote] != '\'')) {
    return find_or_end(text, kEndOfValue, start);
  }
  const size_t close = find_or_end(text, std::string{text[quote], '\n'}, quote + 1);
  return close < text.size() && text[close] != '\n' ? close + 1 : close;
}

// NAME=value, `--name value` and `Header-Name: value`.
std::string mask_named(std::string_view text, Words& found) {
  Masker masker(text, found);
  for (size_t at = 0; at < text.size();) {
    size_t end = at;
    while (end < text.size() && is_name_byte(text[end])) ++end;
    const std::string_view name = text.substr(at, end - at);
    at = end + 1;
    if (name.empty() || at >= text.size()) continue;
    // Python's HTTP libraries print a URL's path and query without the rest.
    if (name.data() != text.data() && text[end - name.size() - 1] == '?' && text[end] == '=') {
      masker.mask(end - name.size(), at = find_or_end(text, " \t\r\n\"", end));
      continue;
    }
    // CMake writes -DNAME:TYPE=value.
    if (name.starts_with("-D") && text.substr(end).starts_with(":STRING=")) end += 7;
    const bool is_header =
        text.substr(end).starts_with(": ") &&
        (contains(name, "-") || is_one_of(to_lower(name), {"authorization", "cookie", "apikey"}));
    // Python prints a command as ['--name', 'value'].
    if (text.substr(end).starts_with("', '")) end += 2;
    if (text[end] != '=' && text[end] != ' ' && !is_header) continue;
    const size_t start = end + (is_header ? 2 : 1);
    // Only its start is needed to judge a value, which keeps `a=a=a=...` linear.
    const std::string_view ahead = text.substr(start, 256);
    const std::string_view value = ahead.substr(0, end_of_value(ahead, 0));
    if (text[end] == ' ' ? announces_secret(name, value) : is_secret(name, value)) {
      at = is_header ? find_or_end(text, "\r\n\"'", start) : end_of_value(text, start);
      masker.mask(start, at);
    }
  }
  return masker.finish();
}

std::string mask_text(std::string_view text, Words& found) {
  return mask_named(mask_urls(text, found), found);
}

// In a word of its own a value runs to the end, spaces and all.
Words mask_words(const Words& argv, Words& found) {
  Words masked;
  for (size_t i = 0; i < argv.size(); ++i) {
    const std::string_view word = argv[i];
    const size_t equals = find_or_end(word, "=", 0);
    const std::string_view name = word.substr(0, equals);
    const std::string_view value = word.substr(std::min(equals + 1, word.size()));
    if (i > 0 && announces_secret(argv[i - 1], word)) {
      found.emplace_back(word);
      masked.emplace_back(kMask);
    } else if (std::all_of(name.begin(), name.end(), is_name_byte) && is_secret(name, value)) {
      found.emplace_back(value);
      masked.push_back(std::string(name).append("=").append(kMask));
    } else {
      masked.push_back(mask_text(word, found));
    }
  }
  return masked;
}

}  // namespace

Redactor::Redactor(const Environment& env) { learn(env.entries()); }

void Redactor::learn(const Words& argv) {
  Words found;
  mask_words(argv, found);
  remember(found);
}

void Redactor::remember(const Words& secrets) {
  for (const std::string& quoted : secrets) {
    const size_t start = std::min(quoted.find_first_not_of("\\\"'"), quoted.size());
    const std::string secret = quoted.substr(start, quoted.find_last_not_of("\\\"'") + 1 - start);
    // A variable such as TOKEN_FILE names a place, and places are what reports are about.
    if (secret.size() < kShortestBareSecret || (secret[0] == '/' && exists(secret))) continue;
    if (std::find(known_.begin(), known_.end(), secret) == known_.end()) known_.push_back(secret);
  }
  std::stable_sort(known_.begin(), known_.end(),
                   [](const std::string& a, const std::string& b) { return a.size() > b.size(); });
}

std::string Redactor::text(std::string_view text) const {
  std::string result(text);
  for (const std::string& secret : known_) result = replace_all(result, secret, kMask);
  Words found;
  return mask_text(result, found);
}

Words Redactor::words(const Words& argv) const {
  Words found;
  Words masked = mask_words(argv, found);
  for (std::string& word : masked) word = text(word);
  return masked;
}

}  // namespace cubake
