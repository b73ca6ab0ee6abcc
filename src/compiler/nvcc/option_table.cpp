#include "compiler/nvcc/option_table.h"

#include "support/text.h"

namespace cubake {
namespace {

using enum NvccRole;

// An option that is missing here makes its command pass through.
constexpr NvccOption kNvccOptions[] = {
    {"compile", "c", false, kCompile},
    {"device-c", "dc", false, kCompile},
    {"device-w", "dw", false, kCompile},
    {"generate-dependencies-with-compile", "MD", false, kDepfile},
    {"generate-nonsystem-dependencies-with-compile", "MMD", false, kDepfileWithoutSystem},
    {"generate-dependency-targets", "MP", false, kDepfilePhony},
    {"forward-unknown-to-host-compiler", "forward-unknown-to-host-compiler", false,
     kForwardUnknown},
    {"forward-unknown-opts", "forward-unknown-opts", false, kForwardUnknown},
    {"run", "run", false, kRunsProgram},
    {"jobserver", "jobserver", false, kThreads},
    {"cuda", "cuda", false, kUnplannable},
    {"cubin", "cubin", false, kDeviceOutput},
    {"fatbin", "fatbin", false, kDeviceOutput},
    {"ptx", "ptx", false, kDeviceOutput},
    {"optix-ir", "optix-ir", false, kUnplannable},
    {"ltoir", "ltoir", false, kUnplannable},
    {"preprocess", "E", false, kUnplannable},
    {"generate-dependencies", "M", false, kUnplannable},
    {"generate-nonsystem-dependencies", "MM", false, kUnplannable},
    {"device-link", "dlink", false, kDeviceLink},
    {"link", "link", false, kUnplannable},
    {"lib", "lib", false, kUnplannable},
    {"dryrun", "dryrun", false, kUnplannable},
    {"verbose", "v", false, kUnplannable},
    {"keep", "keep", false, kUnplannable},
    {"save-temps", "save-temps", false, kUnplannable},
    {"clean-targets", "clean", false, kUnplannable},
    {"fdevice-syntax-only", "fdevice-syntax-only", false, kUnplannable},
    {"objdir-as-tempdir", "objtemp", false, kUnplannable},
    {"allow-unsupported-compiler", "allow-unsupported-compiler"},
    {"use-local-env", "use-local-env"},
    {"profile", "pg"},
    {"debug", "g"},
    {"device-debug", "G"},
    {"generate-line-info", "lineinfo"},
    {"dlink-time-opt", "dlto"},
    {"lto", "lto"},
    {"gen-opt-lto", "gen-opt-lto"},
    {"no-exceptions", "noeh"},
    {"shared", "shared"},
    {"no-host-device-initializer-list", "nohdinitlist"},
    {"no-host-device-move-forward", "nohdmoveforward"},
    {"expt-relaxed-constexpr", "expt-relaxed-constexpr"},
    {"extended-lambda", "extended-lambda"},
    {"expt-extended-lambda", "expt-extended-lambda"},
    {"m64", "m64"},
    {"forward-unknown-to-host-linker", "forward-unknown-to-host-linker"},
    {"dont-use-profile", "noprof"},
    {"no-device-link", "nodlink"},
    {"use_fast_math", "use_fast_math"},
    {"extra-device-vectorization", "extra-device-vectorization"},
    {"disable-warnings", "w"},
    {"keep-device-functions", "keep-device-functions"},
    {"source-in-ptx", "src-in-ptx"},
    {"restrict", "restrict"},
    {"Wreorder", "Wreorder"},
    {"Wdefault-stream-launch", "Wdefault-stream-launch"},
    {"Wmissing-launch-bounds", "Wmissing-launch-bounds"},
    {"Wext-lambda-captures-this", "Wext-lambda-captures-this"},
    {"Wno-deprecated-declarations", "Wno-deprecated-declarations"},
    {"Wno-deprecated-gpu-targets", "Wno-deprecated-gpu-targets"},
    {"resource-usage", "res-usage"},
    {"extensible-whole-program", "ewp"},
    {"no-compress", "no-compress"},
    {"display-error-number", "err-no"},
    {"no-display-error-number", "no-err-no"},
    {"relocatable-ptx", "reloc-ptx"},
    {"output-file", "o", true, kOutput},
    {"x", "x", true, kLanguage},
    {"dependency-output", "MF", true, kDepfilePath},
    {"dependency-target-name", "MT", true, kDepfileTarget},
    {"threads", "t", true, kThreads},
    {"options-file", "optf", true, kOptionsFile},
    {"compiler-options", "Xcompiler", true, kHostOptions},
    {"gpu-architecture", "arch", true, kTargets},
    {"gpu-code", "code", true, kTargets},
    {"generate-code", "gencode", true, kTargets},
    {"output-directory", "odir", true, kUnplannable},
    {"keep-dir", "keep-dir", true, kUnplannable},
    {"time", "time", true, kUnplannable},
    {"fdevice-time-trace", "fdevice-time-trace", true, kUnplannable},
    {"run-args", "run-args", true, kUnplannable},
    {"pre-include", "include", true},
    {"library", "l", true},
    {"define-macro", "D", true},
    {"undefine-macro", "U", true},
    {"include-path", "I", true},
    {"system-include", "isystem", true},
    {"library-path", "L", true},
    {"compiler-bindir", "ccbin", true},
    {"archiver-binary", "arbin", true},
    {"cudart", "cudart", true},
    {"cudadevrt", "cudadevrt", true},
    {"libdevice-directory", "ldir", true},
    {"target-directory", "target-dir", true},
    {"optimization-info", "opt-info", true},
    {"optimize", "O", true},
    {"Ofast-compile", "Ofc", true},
    {"dopt", "dopt", true},
    {"ftemplate-backtrace-limit", "ftemplate-backtrace-limit", true},
    {"ftemplate-depth", "ftemplate-depth", true},
    {"std", "std", true},
    {"machine", "m", true},
    {"linker-options", "Xlinker", true},
    {"archive-options", "Xarchive", true},
    {"ptxas-options", "Xptxas", true, kToolOptions},
    {"nvlink-options", "Xnvlink", true},
    {"cudafe-options", "Xcudafe", true, kToolOptions},
    {"cicc-options", "Xcicc", true, kToolOptions},
    {"fatbin-options", "Xfatbin", true, kToolOptions},
    {"static-global-template-stub", "static-global-template-stub", true},
    {"device-entity-has-hidden-visibility", "device-entity-has-hidden-visibility", true},
    {"split-compile", "split-compile", true},
    {"split-compile-extended", "split-compile-extended", true},
    {"relocatable-device-code", "rdc", true},
    {"entries", "e", true},
    {"maxrregcount", "maxrregcount", true},
    {"ftz", "ftz", true},
    {"prec-div", "prec-div", true},
    {"prec-sqrt", "prec-sqrt", true},
    {"fmad", "fmad", true},
    {"default-stream", "default-stream", true},
    {"Werror", "Werror", true},
    {"diag-error", "diag-error", true},
    {"diag-suppress", "diag-suppress", true},
    {"diag-warn", "diag-warn", true},
    {"brief-diagnostics", "brief-diag", true},
    {"jump-table-density", "jtd", true},
    {"device-stack-protector", "device-stack-protector", true},
    {"compress-mode", "compress-mode", true},
    {"frandom-seed", "frandom-seed", true},
    {"sanitize", "sanitize", true},
};

const NvccOption* find_nvcc_option(std::string_view name) {
  const bool is_long = name.starts_with("--");
  name.remove_prefix(is_long ? 2 : 1);
  for (const NvccOption& option : kNvccOptions) {
    if (name == (is_long ? option.long_name : option.short_name)) return &option;
  }
  return nullptr;
}

}  // namespace

NvccWord read_nvcc_word(std::string_view word) {
  if (word.size() < 2 || word[0] != '-') return {};
  const size_t equals = word.find('=');
  if (const NvccOption* option = find_nvcc_option(word.substr(0, equals))) {
    if (equals == std::string_view::npos) return {option, "", option->takes_value};
    return option->takes_value ? NvccWord{option, word.substr(equals + 1)} : NvccWord{};
  }
  // A one-letter option may touch its value: -I/usr, -O3, -t4. Other words that start with such a
  // letter may be options that are newer than the table.
  const bool numeric = parse_number<unsigned>(word.substr(2)).has_value();
  if (contains(numeric ? "DUILOt" : "DUIL", word.substr(1, 1))) {
    return {find_nvcc_option(word.substr(0, 2)), word.substr(2)};
  }
  return {};
}

}  // namespace cubake
