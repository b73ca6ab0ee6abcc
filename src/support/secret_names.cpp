#include "support/secret_names.h"

#include <cctype>

#include "support/text.h"

namespace cubake {
namespace {

bool is_capital(char c) { return c >= 'A' && c <= 'Z'; }
bool is_small_letter(char c) { return c >= 'a' && c <= 'z'; }

// `licenseKey2`, `LICENSE_KEY` and `X-License-Key` all have the word `key`.
Words words_in_name(std::string_view name) {
  std::string spaced;
  for (size_t i = 0; i < name.size(); ++i) {
    const char c = name[i];
    if (i > 0 && is_capital(c) && is_small_letter(name[i - 1])) spaced += ' ';
    spaced += is_capital(c) || is_small_letter(c) ? c : ' ';
  }
  const std::string lower = to_lower(spaced);
  const auto words = split_fields(lower);
  return {words.begin(), words.end()};
}

bool is_setting(std::string_view value, size_t most_digits) {
  return (value.size() <= most_digits && parse_number<int>(value)) ||
         is_one_of(to_lower(value), {"on", "off", "true", "false", "yes", "no"});
}

}  // namespace

bool is_name_byte(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '-' || c == '.';
}

bool is_secret_word(std::string_view word) {
  if (word.ends_with('s') && !word.ends_with("ss")) word.remove_suffix(1);
  if (contains_any(word, {"tokeniz", "tokenis", "monkey", "bypass", "compass", "askpass"})) {
    return false;
  }
  return contains_any(word, {"token", "secret", "password", "passwd", "passphrase", "passcode",
                             "credential", "apikey", "accesskey", "privatekey", "webhook"}) ||
         word.ends_with("key") || word.ends_with("pass") ||
         is_one_of(word, {"auth", "oauth", "authorization", "bearer", "cookie", "cred", "dsn",
                          "jwt", "pat", "psk", "pw", "sessionid", "signature"});
}

bool is_secret(std::string_view name, std::string_view value) {
  if (name.starts_with("-D")) name.remove_prefix(2);
  const Words words = words_in_name(name);
  if (value.empty() || words.empty()) return false;
  const std::string& last = words.back();
  if (last.ends_with("pwd")) return !is_one_of(name, {"PWD", "OLDPWD"}) || !value.starts_with('/');
  // MAX_TOKENS=100000, KEY_TYPE=int and USE_KEY_CACHE=ON are settings, and a rerun needs them.
  if (is_secret_word(last)) return !is_one_of(last, {"tokens", "keys"}) || !is_setting(value, 7);
  return !is_one_of(last, {"type", "dtype", "t", "error"}) && !is_setting(value, 5) &&
         std::any_of(words.begin(), words.end(), is_secret_word);
}

bool announces_secret(std::string_view word, std::string_view value) {
  if (is_one_of(word, {"-u", "--user", "--proxy-user"})) return contains(value, ":");
  if (is_one_of(word, {"Bearer", "bearer", "Basic"})) return !value.empty();
  if (value.starts_with("--") || !std::all_of(word.begin(), word.end(), is_name_byte)) return false;
  // With one dash, only well-known names count: `-lsecret` links a library and takes no value.
  const bool is_option =
      word.starts_with("--") ||
      starts_with_any(word, {"-api", "-auth", "-key", "-pass", "-secret", "-storepass", "-token"});
  return is_option && is_secret(word, value);
}

bool is_issued_token(std::string_view word) {
  constexpr size_t kShortest = 20;
  // Folders begin with `hf_` too, but their names seldom have capitals further on.
  return word.size() >= kShortest &&
         starts_with_any(word, {"hf_", "ghp_", "gho_", "ghs_", "ghu_", "github_pat_", "glpat-",
                                "sk-", "nvapi-", "pypi-", "xoxb-", "xoxp-", "AKIA", "eyJ"}) &&
         std::any_of(word.begin() + 4, word.end(), is_capital);
}

}  // namespace cubake
