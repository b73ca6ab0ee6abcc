#include "compiler/read_compile.h"
#include "unit/shared_start/builds.h"

namespace cubake {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

class EditedSource : public SharedBuild {
 protected:
  EditedSource() { settings_.cache_dir = cache_.path(); }

  /// As a launch of its own.
  Built build_alone(const std::string& text, const Words& flags = {}, const char* expects = "1") {
    shared_ = make_shared_starts(*plain_, settings_, scratch_.path());
    write("a.cpp", text);
    Words argv{"g++", "-Iinc", "-c", "a.cpp", "-o", "out.o"};
    argv.insert(argv.end(), flags.begin(), flags.end());
    Command command = command_of(argv);
    command.env = command.env.with("CUBAKE_EXPECT_EDITS", expects);
    const Compile parsed = read_compile(command);
    const Plan plan = parsed.compiler->plan(parsed, new_work_folder(), "");
    shared_->expect(plan);
    return build_and_compare(plan);
  }

  void expect_precompiled(const std::string& text, const Words& flags = {}) {
    Built built = build_alone(text, flags);
    EXPECT_THAT(built.shortcuts[StepKind::kCompile], ElementsAre("precompiled-header"))
        << built.notes;
    EXPECT_THAT(built.accesses.read, Contains(EndsWith("heavy.h")));
  }

  /// Each differs after its header is made again.
  Words kept_notes() const {
    Words notes;
    for (const std::string& key : list_folder(cache_ / "headers-v1")) {
      notes.push_back(read_file(cache_ / ("headers-v1/" + key + "/notes")));
    }
    return notes;
  }

  std::string kept_file() const {
    return cache_ / ("headers-v1/" + list_folder(cache_ / "headers-v1").at(0) + "/start.gch");
  }

  TemporaryFolder cache_;
  Settings settings_;
  const std::string heavy_ = "#include <heavy.h>\n";
};

TEST_F(EditedSource, OneHeaderServesEditsOtherModulesAndLateIncludes) {
  const std::string body = "int TORCH_EXTENSION_NAME() { return 1; }\n";
  expect_precompiled(heavy_ + body, {"-DTORCH_EXTENSION_NAME=one", "-g"});
  const Words first = kept_notes();
  ASSERT_THAT(first, SizeIs(1));
  write("small.h", "#pragma once\nint small = 2;\n");
  expect_precompiled(heavy_ + "#include \"small.h\"\n" + body,
                     {"-DTORCH_EXTENSION_NAME=two", "-g"});
  EXPECT_EQ(kept_notes(), first);
}

TEST_F(EditedSource, ChangedHeadersAndFlagsAreNotServedTheOldOne) {
  const std::string text = "#include <value.h>\n" + heavy_ + "int f() { return g() + kValue; }\n";
  const std::string start = "#pragma once\ninline int g() { return 1; }\n";
  write("inc/value.h", start + "const int kValue = 1;\n");
  expect_precompiled(text, {"-g"});
  write("inc/value.h", start + "const int kValue = 2;\n");
  expect_precompiled(text, {"-g"});
  // The preprocessed text is the same, but the column in the debug information is not.
  write("inc/value.h", start + "const   int kValue = 2;\n");
  expect_precompiled(text, {"-g"});
  expect_precompiled(text, {"-g", "-O2"});
}

TEST_F(EditedSource, WarningsOfTheHeaderAreRepeated) {
  write("inc/warns.h", "#pragma once\ninline int g() { int unused; return 1; }\n");
  for (const char* body : {"int a;\n", "int b;\n"}) {
    Built built = build_alone("#include <warns.h>\n" + heavy_ + body, {"-Wall"});
    EXPECT_THAT(built.shortcuts[StepKind::kCompile], SizeIs(1)) << built.notes;
    EXPECT_THAT(built.messages, HasSubstr("unused"));
  }
}

TEST_F(EditedSource, DamageIsAMiss) {
  expect_precompiled(heavy_ + "int a;\n");
  write_file(kept_file(), "damaged");
  expect_precompiled(heavy_ + "int b;\n");
  write_file(folder_of(kept_file()) + "/notes", "short");
  expect_precompiled(heavy_ + "int c;\n");
}

TEST_F(EditedSource, TheLeastRecentlyUsedGoes) {
  expect_precompiled(heavy_ + "int a;\n");
  settings_.cache_size = 6 * tree_size(cache_.path());
  const Words first = kept_notes();
  expect_precompiled(heavy_ + "int a;\n", {"-O1"});
  EXPECT_THAT(kept_notes(), SizeIs(1));
  EXPECT_NE(kept_notes(), first);
}

TEST_F(EditedSource, AnInstallUsesTheHeaderThatAnotherPackageLeft) {
  write("inc/tested.h",
        "#pragma once\n#ifdef TESTED\ninline int g() { return 1; }\n#endif\n"
        "#ifdef WARN\n#warning old\n#endif\n"
        "#if 0\n#ifdef SKIPPED\n#endif\n#endif\n#undef SET_BY_LIBRARY\n#define SET_BY_LIBRARY 1\n");
  std::string own_include;
  std::string own_header = "#pragma once\nint own();\n";
  const auto install = [&](const std::string& name, size_t files, const Words& flags,
                           const char* ci = "") {
    shared_ = make_shared_starts(*plain_, settings_, scratch_.path());
    const std::string folder = "pip-req-build-" + name + "1234";
    std::vector<Plan> plans;
    while (plans.size() < files) {
      const std::string source = folder + "/f" + std::to_string(plans.size()) + ".cpp";
      write(folder + "/own.h", own_header);
      write(source, own_include + "#include <tested.h>\n" + heavy_ +
                        "const char* f() { return __FILE__; }\n");
      Command command = command_of(Words{"g++", "-Wmissing-include-dirs", "-I" + sources_ / "inc",
                                         "-I" + sources_ / folder,
                                         "-ffile-prefix-map=" + sources_ / folder + "=/package",
                                         "-c", sources_ / source, "-o", "out.o"} +
                                   flags);
      command.env = command.env.with("CI", ci);
      plans.push_back(announce(command));
    }
    Words taken;
    for (const Plan& plan : plans) taken = build_and_compare(plan).shortcuts[StepKind::kCompile];
    shared_.reset();
    return taken;
  };
  EXPECT_THAT(install("inci", 3, {"-DTESTED"}, "true"), SizeIs(1));
  EXPECT_THAT(list_folder(cache_.path()), IsEmpty());
  own_include = "#include <own.h>\n";
  EXPECT_THAT(install("owns", 3, {"-DSKIPPED"}), SizeIs(1));
  EXPECT_THAT(list_folder(cache_.path()), IsEmpty());
  own_include.clear();
  // gcc warns about the command lines of the first package only.
  EXPECT_THAT(install("aaaa", 3, {"-DTESTED", "-DFIRST", "-I" + sources_ / "none"}), SizeIs(1));
  EXPECT_THAT(install("bbbb", 1, {"-DTESTED", "-DSECOND"}), ElementsAre("precompiled-header"));
  EXPECT_THAT(install("cccc", 1, {"-DFIRST"}), IsEmpty());
  EXPECT_THAT(install("dddd", 1, {"-DTESTED", "-O2"}), IsEmpty());

  // A header of the package may come first if it holds only macros that the others leave alone.
  own_include = "#include \"own.h\"\n";
  const auto install_with = [&](const std::string& header, size_t files = 1) {
    own_header = header;
    return install("eeee", files, {"-DTESTED"});
  };
  EXPECT_THAT(
      install_with("#pragma once\n#ifdef _WIN32\n#define API x\n#else\n#define API\n#endif\n"),
      SizeIs(1));
  for (const char* header : {"#undef TESTED\n", "#define inline\n", "#define SET_BY_LIBRARY 2\n",
                             "#define OWN\nnamespace own {}\n", "#define WARN\n"}) {
    EXPECT_THAT(install_with(header), IsEmpty()) << header;
  }
  // It would see a macro that it does not see in a plain compile.
  EXPECT_THAT(install_with("#ifdef SET_BY_LIBRARY\n#define f other\n#endif\n"), IsEmpty());
  EXPECT_THAT(install_with("#undef TESTED\n", 3), SizeIs(1));
}

TEST_F(EditedSource, AnOptionsMacroThatIsDefinedAgainIsReportedAsInAPlainCompile) {
  const Words flags{"-DTORCH_EXTENSION_NAME=1"};
  build_alone(heavy_ + "#define TORCH_EXTENSION_NAME 2\n", flags);
  EXPECT_THAT(build_alone(heavy_ + "int x;\n#define TORCH_EXTENSION_NAME 2\n", flags).messages,
              HasSubstr("<command-line>"));
}

TEST_F(EditedSource, NothingIsKeptUnaskedOrWithoutTheCache) {
  EXPECT_THAT(build_alone(heavy_, {}, "0").shortcuts[StepKind::kCompile], IsEmpty());
  settings_.cache = false;
  EXPECT_THAT(build_alone(heavy_).shortcuts[StepKind::kCompile], IsEmpty());
  EXPECT_THAT(list_folder(cache_.path()), IsEmpty());
}

}  // namespace
}  // namespace cubake
