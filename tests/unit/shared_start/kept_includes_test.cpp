// After any edit below the includes, the output is gcc's own, byte for byte, or the step is
// refused.

#include "shortcut/kept_includes/preprocessing.h"
#include "support/error.h"
#include "unit/shared_start/fixture.h"

namespace cubake {
namespace {

using kept_includes::KeptHead;
using kept_includes::Preprocessing;

constexpr std::string_view kHead =
    "// A comment.\n#define EARLY 1\n#include \"own.h\"\n#ifdef NEVER\n#include <no.h>\n#else\n"
    "#include <library.h>\n#endif\n#define LATE 2\n#include \"own.h\"\n";

class KeptIncludes : public SharingTest {
 protected:
  KeptIncludes() {
    write("src/own.h",
          "#pragma once\n#define OWN(x, ...) #x x ## _own __VA_ARGS__\n#define TEXT(x) #x\n"
          "#define EXPANDED(x) TEXT(x)\n#undef GIVEN\n#undef __linux\nint n = __COUNTER__;\n"
          "#define POPPED 1\n#pragma push_macro(\"POPPED\")\n#undef POPPED\n#define POPPED 2\n"
          "#pragma pop_macro(\"POPPED\")\n#pragma push_macro(\"EARLY\")\n#undef EARLY\n"
          "#define POP _Pragma(\"pop_macro(\\\"EARLY\\\")\")\n#define HAS(x) __has_include(x)\n");
    write("system/library.h",
          "#pragma GCC poison banned\n#define SYSTEM(a, b) a+/**/+b a##b\nint m = __COUNTER__;\n");
    write("src/other.h", "int other;\n");
  }

  Step step_for(const std::string& text, const std::string& name = "src/a.cpp") {
    write(name, text);
    const std::string work = new_work_folder();
    return {.kind = StepKind::kPreprocess,
            .command = command_of({"g++", "-E", "-g", "-DGIVEN", "-isystem", "system", "-include",
                                   "limits.h", name, "-o", work + "/a.ii"}),
            .work_folder = work,
            .outputs = {"a.ii"},
            .source = name};
  }

  KeptHead keep(std::string_view head = kHead) {
    const Step step = step_for(std::string(head) + "int first;\n");
    Preprocessing work(step, *plain_, context_);
    return work.take_head(work.check_headers(plain_->run(step, context_).accesses.value()));
  }

  /// False if it is refused.
  bool is_served(const KeptHead& head, const std::string& rest) {
    const Step step = step_for(std::string(kHead) + rest, "src/b.cpp");
    std::string output;
    try {
      Preprocessing work(step, *plain_, context_);
      EXPECT_THAT(work.finish(head).accesses->read, testing::Contains("src/b.cpp"));
      output = read_file(work.output());
    } catch (const Error&) {
      return false;
    }
    EXPECT_EQ(plain_->run(step, context_).outcome.err, "") << rest;
    EXPECT_EQ(output, read_file(step.work_folder + "/a.ii")) << rest;
    return true;
  }
};

TEST_F(KeptIncludes, TheMacrosOfTheHeadMeanWhatTheyMeant) {
  const KeptHead head = keep();
  for (const char* rest :
       {"", "no newline", "\n\n\n\n\n\n\n\n\n\n\n  far\r\n", "EARLY LATE GIVEN __linux INT_MAX\n",
        "SYSTEM(1, 2) a SYSTEM(, b)\nOWN(a, b) EXPANDED(SYSTEM(,x) OWN(y))\n",
        "__COUNTER__ __COUNTER__ __LINE__ __FILE__ __INCLUDE_LEVEL__\n",
        "#if defined POPPED && defined __has_include\nyes\n#endif\n#pragma unroll\n",
        "#undef LATE\n#define LATE 3\nLATE\n#line 70 \"x\"\n__FILE__\n"}) {
    EXPECT_TRUE(is_served(head, rest)) << rest;
  }
}

TEST_F(KeptIncludes, WhatTheTableCannotTellIsRefused) {
  const KeptHead head = keep();
  for (const char* rest :
       {"POPPED\n", "banned\n",
        "#define NONE(x)\n#define AFTER(...) NONE(__VA_ARGS__)\nAFTER(POPPED)\n", "POP EARLY\n",
        "#pragma pop_macro(\"EARLY\")\n", "__BASE_FILE__\n", "EXPANDED(__TIMESTAMP__)\n",
        "#if HAS(\"other.h\")\n#endif\n", "#include \"other.h\"\n", "%:include <library.h>\n",
        "#warning look\n", "#define LATE 3\n"}) {
    EXPECT_FALSE(is_served(head, "int code;\n" + std::string(rest))) << rest;
  }
}

TEST_F(KeptIncludes, SomeHeadersAreNotKept) {
  for (const char* header :
       {"#define A x\n#pragma GCC poison x\n", "const char* s = __BASE_FILE__;\n",
        "#ifndef ONCE\n#define ONCE\n#include \"a.cpp\"\n#endif\n"}) {
    write("src/bad.h", header);
    EXPECT_THROW(keep("#include \"bad.h\"\n"), Error) << header;
  }
  write("system/asks.h", "#if __has_include(\"other.h\")\n#define FOUND\n#endif\n");
  EXPECT_THROW(keep("#include \"own.h\"\n#include <asks.h>\n"), Error);
  EXPECT_THROW(keep("#line 9\n#include <library.h>\n"), Error);
  const KeptHead beside =
      keep("#if __has_include(\"other.h\")\n#define FOUND\n#endif\n#include <library.h>\n");
  EXPECT_THAT(beside.table, testing::HasSubstr("#define FOUND"));
}

}  // namespace
}  // namespace cubake
