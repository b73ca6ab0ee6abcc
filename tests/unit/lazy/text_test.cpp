#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "lazy/recipe/interactions.h"
#include "lazy/recipe/kernel_bodies.h"
#include "lazy/recipe/ptx.h"
#include "support/error.h"

namespace cubake::lazy {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;

std::string source(std::string_view text) {
  return "# 0 \"k.cu\"\n# 1 \"k.cu\"\n" + replace_all(text, "GLOBAL", "__attribute__((global))") +
         '\n';
}

TEST(KernelBodies, OnlyTheBodiesOfKernelsGo) {
  for (const char* kernel :
       {"GLOBAL void k() { body(\"}\"); }",
        "GLOBAL void __attribute__((launch_bounds(1))) k(S s = {}) { body(); }",
        "template <class T> GLOBAL If<(1), T{}> k(T) { body(); }",
        "template <class T> GLOBAL void k(T) requires requires { T(); } { body(); }",
        "GLOBAL void declared(); GLOBAL void k() {\n#pragma unroll\nbody(); }"}) {
    EXPECT_THAT(with_empty_kernels(source(std::string(kernel) + " void f() { kept(); }")),
                AllOf(Not(HasSubstr("body")), Not(HasSubstr("unroll")), HasSubstr("{ kept(); }")))
        << kernel;
  }
}

TEST(KernelBodies, WhatFollowsKeepsItsLineAndColumn) {
  EXPECT_THAT(with_empty_kernels(source("GLOBAL void k() {\n  a();\n b(); } int x;")),
              testing::EndsWith("\n# 3 \"k.cu\"\n      } int x;\n"));
}

Interactions interactions_in(std::string_view text) {
  return find_interactions(replace_all(replace_all(text, "SHARED", "__attribute__((shared))"),
                                       "DEVICE", "__attribute__((device))"));
}

TEST(Interactions, OrdinaryCodeHasNone) {
  const Interactions found = interactions_in(
      "namespace n { void k() { SHARED T a[2]; extern SHARED uint8_t b[]; } extern SHARED char "
      "c[]; }"
      "struct S { friend constexpr bool operator<(S, S); friend constexpr int f(S) { return 1; } };"
      "struct D { friend constexpr int f(D) = delete; };"
      "__attribute__((noinline)) void host(); DEVICE __noinline__ int unused(); void g() { host(); "
      "}");
  EXPECT_FALSE(found.has_injected_friend || found.has_aligned_dynamic_shared);
  EXPECT_EQ(found.with_optimiser, "");
}

TEST(Interactions, AreFoundInTheText) {
  EXPECT_TRUE(interactions_in(
                  "struct A { friend auto f(A); }; struct B { friend auto f(A) { return 1; } };")
                  .has_injected_friend);
  EXPECT_TRUE(interactions_in("void k() { extern SHARED Big a[]; }").has_aligned_dynamic_shared);
  EXPECT_TRUE(interactions_in("extern SHARED alignas(128) char a[];").has_aligned_dynamic_shared);
  EXPECT_THAT(interactions_in("namespace { static SHARED int flag; }").with_optimiser,
              HasSubstr("shared"));
  EXPECT_THAT(
      interactions_in("DEVICE __noinline__ int f(int) {} void k() { f(1); }").with_optimiser,
      HasSubstr("inlined"));
}

constexpr std::string_view kPtx = R"(.version 9.0
.target sm_90 // a { comment
.global .align 4 .u32 counter[2] = {1, 2};
.extern .shared .align 16 .b8 dynamic[];
.extern .func (.param .b32 result) vprintf(.param .b64 format);
.visible .entry alone(.param .u64 p) .maxntid 1 { { mov.u32 %r1, dynamic; } ret; }
.entry counts() { ld.global.u32 %r1, [counter+4]; }
.entry prints() { call.uni (retval0), vprintf, (param0); }
.entry indirect() { call %rd1, (param0), prototype_0; }
.entry both() { .shared .b8 _ZZ4bothE1a[4]; mov.u32 %r1, dynamic; }
.entry _Z1kv() { .shared .b8 _ZZ1kvE1a[4]; .shared .b8 _ZZ6helpervE1b[4]; }
.entry emptied() {
  // cubake-empty 7 9
}
.file 1 "k.cu"
)";

TEST(Ptx, AKernelThatSharesNothingIsIsolated) {
  EXPECT_THAT(isolate_kernel(kPtx, "alone"),
              AllOf(HasSubstr(".target sm_90"), HasSubstr("dynamic[];"), HasSubstr("ret; }"),
                    HasSubstr(".file 1"), Not(HasSubstr("counter")), Not(HasSubstr("emptied"))));
}

TEST(Ptx, AnyOtherKernelIsRefusedWithTheReason) {
  for (const auto& [name, reason] : {std::pair{"counts", "the variable counter"},
                                     {"prints", "calls vprintf"},
                                     {"indirect", "through a pointer"},
                                     {"both", "aligned for another"},
                                     {"_Z1kv", "shared memory"},
                                     {"emptied", "could not be told"},
                                     {"absent", "could not be told"}}) {
    const std::string kernel = name;
    EXPECT_THAT([&] { isolate_kernel(kPtx, kernel, true); },
                ThrowsMessage<Error>(HasSubstr(reason)));
  }
}

TEST(Ptx, EveryKernelOfTheStubsMustHaveItsMark) {
  const auto kernels = read_marked_kernels(kPtx.substr(kPtx.find(".entry emptied")));
  ASSERT_EQ(kernels.size(), 1);
  EXPECT_EQ(std::tie(kernels[0].name, kernels[0].place, kernels[0].instance),
            std::tuple("emptied", 7, 9));
  EXPECT_THROW(read_marked_kernels(kPtx), Error);
}

TEST(Ptx, ACutModuleGivesAnErrorOrAWholeKernel) {
  EXPECT_TRUE(rc::check([] {
    try {
      const std::string module =
          isolate_kernel(kPtx.substr(0, *rc::gen::inRange<size_t>(0, kPtx.size())), "alone");
      RC_ASSERT(contains(module, "ret; }"));
    } catch (const Error&) {
      RC_SUCCEED();
    }
  }));
}

}  // namespace
}  // namespace cubake::lazy
