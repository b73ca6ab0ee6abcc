#include "support/redact.h"

#include "support/files.h"
#include "support/safe_values.h"
#include "support/secret_names.h"

namespace cubake {
namespace {

constexpr std::string_view kMask = "***";
constexpr std::string_view kQuoting = "\\\"'";
// A value is judged by this many of its first bytes, so that `a=a=a=...` takes linear time.
constexpr size_t kJudgedBytes = 256;
// A shorter secret would match other text by chance, so it is hidden only after its name.
constexpr size_t kShortestBareSecret = 6;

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
    // A pasted password may hold an unescaped `/` or `#`. So an `@` after the first slash still
    // ends a password if a colon that starts no port came before, which is not so in
    // `host/repo@tag`.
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

bool is_quote(char c) { return c == '"' || c == '\''; }

std::string_view unquoted(std::string_view value) {
  value.remove_prefix(std::min(value.find_first_not_of(kQuoting), value.size()));
  return value.substr(0, value.find_last_not_of(kQuoting) + 1);
}

// The position of the next `closing` that no backslash escapes, or else the end of the line.
size_t find_closing(std::string_view text, std::string_view closing, size_t from) {
  while (from < text.size() && text[from] != '\n' && !text.substr(from).starts_with(closing)) {
    from += text[from] == '\\' ? 2 : 1;
  }
  return std::min(from, text.size());
}

// The end of the shell word that contains `start`, quotes included.
size_t end_of_word(std::string_view text, size_t start) {
  size_t at = start;
  while (at < text.size() && !contains(" \t\r\n", text.substr(at, 1))) {
    const size_t size = text[at] == '\\' && at + 1 < text.size() ? 2 : 1;
    const std::string_view piece = text.substr(at, size);
    if (!is_quote(piece.back())) {
      at += size;
      continue;
    }
    // A quote before a space or a closing bracket ends a string that was opened before this word.
    if (at > start && contains(" \t\r\n,)]}", text.substr(at + size, 1))) break;
    at = find_closing(text, piece, at + size);
    if (!text.substr(at).starts_with(piece)) break;
    at += size;
    if (contains(",)]}", text.substr(at, 1))) break;
  }
  return at;
}

// Where the JSON value at `start` ends, or else the end of the text.
size_t end_of_json_value(std::string_view text, size_t start) {
  if (!starts_with_any(text.substr(start), {"[", "{"})) {
    return starts_with_any(text.substr(start), {"\"", "'", "\\"})
               ? end_of_word(text, start)
               : find_or_end(text, ",}]\r\n", start);
  }
  size_t at = start;
  for (int depth = 0; at < text.size(); ++at) {
    if (is_quote(text[at]) && text[at - 1] != '\\') {
      at = find_closing(text, text.substr(at, 1), at + 1);
    } else if (text[at] == '[' || text[at] == '{') {
      ++depth;
    } else if ((text[at] == ']' || text[at] == '}') && --depth == 0) {
      return at + 1;
    }
  }
  return text.size();
}

/// A name in a text, and how a value follows it.
struct Pair {
  enum class Form { kNone, kAssignment, kNextWord, kHeader, kJson };

  std::string_view name;
  Form form = Form::kNone;
  size_t start = 0;          ///< Of the value.
  std::string_view closing;  ///< The quote that stands before the name, if any.

  size_t end_in(std::string_view text) const {
    if (form == Form::kJson) return end_of_json_value(text, start);
    if (form == Form::kNextWord) return end_of_word(text, start);
    if (form == Form::kHeader) return find_closing(text, closing.empty() ? "\r" : closing, start);
    return std::max(end_of_word(text, start),
                    closing.empty() ? 0 : find_closing(text, closing, start));
  }
  std::string_view value_in(std::string_view text) const {
    text = text.substr(0, start + kJudgedBytes);
    return text.substr(start, end_in(text) - start);
  }
};

Pair pair_at(std::string_view text, size_t begin, size_t end) {
  using Form = Pair::Form;
  const std::string_view name = text.substr(begin, end - begin);
  const std::string_view before = text.substr(0, begin);
  const std::string_view after = text.substr(end);
  const auto past = [&](std::string_view any_of, size_t from) {
    return std::min(text.find_first_not_of(any_of, from), text.size());
  };
  const auto byte_at = [&](size_t at) { return at < text.size() ? text[at] : '\0'; };
  std::string_view quote;
  if (!before.empty() && is_quote(before.back())) {
    quote = before.substr(begin - (begin > 1 && text[begin - 2] == '\\' ? 2 : 1));
  }
  const auto pair = [&](Form form, size_t start) { return Pair{name, form, start, quote}; };

  // CMake writes NAME:TYPE=value, and make has `+=`, `:=` and `?=`.
  size_t sign = after.starts_with(':') ? past("ABCDEFGHIJKLMNOPQRSTUVWXYZ", end + 1) : end;
  if (starts_with_any(after, {"+=", "?="})) ++sign;
  if (byte_at(sign) == '=') return pair(Form::kAssignment, sign + 1);
  // Python prints a command as ['--name', 'value'].
  if (starts_with_any(after, {"',", "\","})) return pair(Form::kNextWord, past(" ", end + 2));
  if (!quote.empty() && after.starts_with(quote)) {
    sign = past(" ", end + quote.size());
    const bool has_value = byte_at(sign) == ':' || byte_at(sign) == '=';
    // Compilers write 'name': in messages too, but no quote or bracket follows there.
    const size_t start = past(" \t\r\n", std::min(sign + 1, text.size()));
    const bool is_data = quote != "'" || !is_name_byte(byte_at(start));
    return has_value && is_data ? pair(Form::kJson, start) : Pair();
  }

  const size_t previous = before.find_last_not_of(" \t");
  const bool starts_entry =
      previous == before.npos || !quote.empty() || contains("\n{,", before.substr(previous, 1));
  if (after.starts_with(':')) {
    // Not a path with its line number, a scope of C++, a URL's scheme or a word of a sentence.
    const bool is_header =
        !contains(name, ".") && !starts_with_any(after, {"::", "://"}) && name != "key" &&
        (starts_entry || contains_any(name, {"-", "_"}) ||
         is_one_of(to_lower(name), {"authorization", "cookie", "apikey", "password"}));
    return is_header && !before.ends_with('/') ? pair(Form::kHeader, past(" ", end + 1)) : Pair();
  }
  if (!starts_with_any(after, {" ", "\t"})) return {};
  sign = past(" \t", end);
  if (before.ends_with("#define ")) return pair(Form::kHeader, sign);
  if (starts_with_any(text.substr(sign), {":=", "+=", "?="})) ++sign;
  if (byte_at(sign) == '=' && byte_at(sign + 1) != '=') {
    const size_t start = past(" \t", sign + 1);
    // In a line of code that a compiler quotes, `key = f(x)` is no secret.
    if (starts_entry || is_quote(byte_at(start))) return pair(Form::kAssignment, start);
  }
  return pair(Form::kNextWord, past(" \t", end));
}

// Whether the value is not known to be harmless, and so could be a secret under an innocent name.
// A forwarded option, as in `-Xcompiler=-O2`, and a URL's query are checked separately.
bool is_unknown_value(std::string_view name, std::string_view value) {
  value = unquoted(value);
  const bool forwards_option = (name.starts_with("-X") || name.ends_with("-options") ||
                                name.ends_with("FLAGS") || name.ends_with("ARGS")) &&
                               value.starts_with('-');
  if (value.starts_with('=')) value.remove_prefix(1);  // pip's `name==version`.
  return !forwards_option && !has_harmless_values(name) && !is_harmless_value(value);
}

bool must_be_hidden(const Pair& pair, std::string_view text, Redactor::Scope scope) {
  const std::string_view value = pair.value_in(text);
  if (pair.form == Pair::Form::kNextWord) return announces_secret(pair.name, value);
  if (is_secret(pair.name, value)) return true;
  if (pair.name == "--user") return announces_secret(pair.name, value);
  return scope == Redactor::Scope::kUnknownValues && text[pair.start - 1] == '=' &&
         is_unknown_value(pair.name, value);
}

std::string mask_named(std::string_view text, Redactor::Scope scope, Words& found) {
  Masker masker(text, found);
  for (size_t at = 0; at < text.size();) {
    const size_t begin = at;
    while (at < text.size() && is_name_byte(text[at])) ++at;
    if (at == begin) {
      ++at;
    } else if (is_issued_token(text.substr(begin, at - begin))) {
      masker.mask(begin, at);
    } else if (begin > 0 && text[begin - 1] == '?' && text.substr(at).starts_with('=')) {
      // Python's HTTP libraries print a URL's path and query without the rest.
      masker.mask(begin, at = find_or_end(text, " \t\r\n\"", at));
    } else if (const Pair pair = pair_at(text, begin, at); pair.form != Pair::Form::kNone) {
      if (must_be_hidden(pair, text, scope)) {
        masker.mask(pair.start, at = pair.end_in(text));
      } else if (pair.form == Pair::Form::kAssignment) {
        at = pair.start;
      }
    }
  }
  return masker.finish();
}

std::string mask_text(std::string_view text, Redactor::Scope scope, Words& found) {
  return mask_named(mask_urls(text, found), scope, found);
}

// Unlike in running text, a value in an argument extends to the argument's end, spaces included.
Words mask_words(const Words& argv, Redactor::Scope scope, Words& found) {
  Words masked;
  for (size_t i = 0; i < argv.size(); ++i) {
    const std::string_view word = argv[i];
    const size_t equals = find_or_end(word, "=", 0);
    // The name excludes the type in CMake's `NAME:TYPE=`, and the parameters in `MACRO(x)=`.
    const std::string_view name = word.substr(0, find_or_end(word, "=:(", 0));
    const std::string_view value = word.substr(std::min(equals + 1, word.size()));
    const bool is_pair = std::all_of(name.begin(), name.end(), is_name_byte) && !value.empty() &&
                         !contains_any(word.substr(0, equals), {"/", ": "});
    // A script may start with an assignment, and goes on with a command that is worth showing.
    const bool is_script = i > 0 && argv[i - 1] == "-c" && !word.starts_with('-');
    if (i > 0 && announces_secret(argv[i - 1], word)) {
      found.emplace_back(word);
      masked.emplace_back(kMask);
    } else if (is_pair &&
               (is_secret(name, value) || (scope == Redactor::Scope::kUnknownValues && !is_script &&
                                           is_unknown_value(name, value)))) {
      found.emplace_back(value);
      masked.push_back(std::string(word.substr(0, equals + 1)).append(kMask));
    } else {
      masked.push_back(mask_text(word, scope, found));
    }
  }
  return masked;
}

}  // namespace

Redactor::Redactor(const Environment& env) { learn(env.entries()); }

Redactor Redactor::of_unknown_values() {
  Redactor redactor({});
  redactor.scope_ = Scope::kUnknownValues;
  return redactor;
}

void Redactor::learn(const Words& argv) {
  Words found;
  mask_words(argv, scope_, found);
  remember(found);
}

void Redactor::remember(const Words& secrets) {
  for (const std::string& quoted : secrets) {
    const std::string secret(unquoted(quoted));
    // A variable such as TOKEN_FILE holds a path, and reports must be able to show paths.
    if (secret.size() < kShortestBareSecret || (secret[0] == '/' && exists(secret))) continue;
    if (std::find(known_.begin(), known_.end(), secret) == known_.end()) known_.push_back(secret);
  }
  std::stable_sort(known_.begin(), known_.end(),
                   [](const std::string& a, const std::string& b) { return a.size() > b.size(); });
}

std::string Redactor::without_learned(std::string_view text) const {
  std::string result(text);
  for (const std::string& secret : known_) result = replace_all(result, secret, kMask);
  return result;
}

std::string Redactor::text(std::string_view text) const {
  Words found;
  return mask_text(without_learned(text), scope_, found);
}

Words Redactor::words(const Words& argv) const {
  Words found;
  Words masked = mask_words(argv, scope_, found);
  for (std::string& word : masked) word = text(word);
  return masked;
}

}  // namespace cubake
