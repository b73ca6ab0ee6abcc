#pragma once
// Recognises a secret by its name, in any spelling, or by the prefix that its issuer gives it.

#include <string_view>

namespace cubake {

/// `token`, `passwords`, `apikey` and their like, in lower case.
bool is_secret_word(std::string_view word);
/// Whether `value` is a secret when it stands under `name`.
bool is_secret(std::string_view name, std::string_view value);
/// Whether `value`, as the word after `word`, is a secret.
bool announces_secret(std::string_view word, std::string_view value);
/// `hf_...`, `ghp_...`, `AKIA...` and the like.
bool is_issued_token(std::string_view word);

/// Whether a name may hold this byte.
bool is_name_byte(char c);

}  // namespace cubake
