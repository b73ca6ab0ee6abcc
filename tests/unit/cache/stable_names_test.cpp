#include "cache/stable_names.h"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "cache/roots.h"
#include "support/files.h"

namespace cubake {
namespace {

std::string stable_name_of(const std::string& path, const Words& arguments = {}) {
  Compile compile{.original = {.cwd = "/"}, .arguments = arguments, .source = path};
  compile.arguments.push_back(path);
  return StableNames(find_roots(compile, {}), "/work").embedded_path(path);
}

TEST(Roots, InstallersFoldersShareOneName) {
  for (const std::string folder : {
           "/tmp/pip-install-ab_d3f9h/apex_0123456789abcdef0123456789abcdef",
           "/tmp/pip-wheel-ab_d3f9h/apex_0123456789abcdef0123456789abcdef",
           "/scratch/pip-req-build-ab_d3f9h",
           "/tmp/build-via-sdist-ab_d3f9h/apex-0.1",
           "/home/u/.cache/uv/sdists-v9/pypi/apex/0.1/Xy-_z/src",
           "/tmp/.tmpAb12Cd/sdists-v9/path/0123abcd/Xy-_z/src",
           "/home/u/.cache/uv/sdists-v9/.tmpAb12Cd/apex-0.1",
           "/tmp/.tmpAb12Cd/git-v2/checkouts/0123abcd/6424da3b",
       }) {
    EXPECT_EQ(stable_name_of(folder + "/src/a.cu"), "/__cubake__/package/src/a.cu");
  }
  EXPECT_EQ(stable_name_of("/tmp/pip-build-env-ab_d3f9h/overlay/lib/python3.11/site-packages/t.h"),
            "/__cubake__/site-packages/t.h");
}

TEST(Roots, BuildBackEndsAndIsolatedEnvironmentsHaveStableNames) {
  const TemporaryFolder root;
  for (const char* marker : {"tmpab_d3f9h/wheel/x", "pip-build-env-ab_d3f9h/pyvenv.cfg",
                             ".tmpAb12Cd/apex-0.1/PKG-INFO"}) {
    make_folders(folder_of(root / marker));
    write_file(root / marker, "");
  }
  const std::pair<const char*, std::string> cases[] = {
      {"tmpab_d3f9h/build", "build-temp"},
      {".mesonpy-ab_d3f9h", "build-temp"},
      {".tmpAb12Cd/apex-0.1", "package"},
      {"pip-build-env-ab_d3f9h", "venv"},
      {"pip-build-env-zz_d3f9h/overlay/local/lib/python3.11/dist-packages", "site-packages"}};
  for (const auto& [folder, kind] : cases) {
    const std::string include = root / folder + "/include";
    const Compile compile{.original = {.cwd = "/"}, .arguments = {"-I" + include}, .source = "a.c"};
    EXPECT_EQ(StableNames(find_roots(compile, {}), "/work").stable_path(include),
              "/__cubake__/" + kind + "/include");
  }
}

TEST(Roots, InAnEnvironmentThatStaysOnlyTheVerifiedLibrariesAreRenamed) {
  const TemporaryFolder conda;
  for (const char* folder : {"conda-meta", "include/python3.12", "x86_64-conda-linux-gnu"}) {
    make_folders(conda / folder);
  }
  const std::string packages = conda / "lib/python3.12/site-packages/";
  for (const char* name : {"torch/include/a.h", "pybind11/include/a.h", "nvidia/cu13/a.h"}) {
    EXPECT_EQ(stable_name_of(packages + name), std::string("/__cubake__/site-packages/") + name);
  }
  for (const char* name : {"include/python3.12/a.h", "bin/../x86_64-conda-linux-gnu/a.h"}) {
    EXPECT_EQ(stable_name_of(conda / name), std::string("/__cubake__/venv/") + name);
  }
  for (const std::string& path :
       {packages + "mine/a.cu", packages + "nvidia/dali/a.h", packages + "torch/include2/a.h",
        conda / "include/a.h", conda / "src/mine/a.cu"}) {
    EXPECT_EQ(stable_name_of(path), path);
  }
}

TEST(Roots, ACheckoutKeepsItsPath) {
  const TemporaryFolder venv;
  write_file(venv / "pyvenv.cfg", "");
  for (const std::string& path :
       Words{"/home/u/apex/src/a.cu", "/home/u/pip-install-notes/a/b.cu", venv / "src/apex/a.cu"}) {
    EXPECT_EQ(stable_name_of(path, {"-I" + venv / "include"}), path);
  }
}

const StableNames& example_names() {
  static const StableNames names(
      {{"/env", "/__cubake__/venv"}, {"/env/lib/sp", "/__cubake__/site-packages"}}, "/tmp/w1");
  return names;
}

TEST(StableNames, TextChangesOnlyAtWholePaths) {
  EXPECT_EQ(example_names().stable_text("/env/a /env2/a /x/env/a \x1b[K/env/lib/sp/b:1: '/tmp/w1'"),
            "/__cubake__/venv/a /env2/a /x/env/a \x1b[K/__cubake__/site-packages/b:1: "
            "'/__cubake__/work'");
}

TEST(StableNames, AMacroKeepsItsValue) {
  EXPECT_EQ(example_names().stable_argument("-I/env/include"), "-I/__cubake__/venv/include");
  for (const char* word : {"-DDATA=/env/x", "-DDATA=\"/env/x\"", "-Xcompiler=-DDATA=/env/x"}) {
    EXPECT_EQ(example_names().stable_argument(word), word);
  }
}

TEST(StableNames, OnlyMarkersChangeInCode) {
  EXPECT_EQ(
      example_names().stable_markers(
          "# 1 \"/env/a.h\" 3\nf(\"/env/a.h\");\n\t.file\t1 \"/env/a.h\""),
      "# 1 \"/__cubake__/venv/a.h\" 3\nf(\"/env/a.h\");\n\t.file\t1 \"/__cubake__/venv/a.h\"");
}

RC_GTEST_PROP(StableNames, RealNamesComeBack, ()) {
  const std::string text =
      join(*rc::gen::container<Words>(rc::gen::element<std::string>(
               "/env", "/lib/sp", "/tmp/w1", "/", " ", "\n", "x", "\"", "# 1 ")),
           "");
  const StableNames& names = example_names();
  RC_ASSERT(names.real_text(names.stable_text(text)) == text);
  RC_ASSERT(names.real_text(names.stable_markers(text)) == text);
}

}  // namespace
}  // namespace cubake
