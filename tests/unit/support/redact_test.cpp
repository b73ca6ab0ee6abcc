#include "support/redact.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

namespace cubake {

TEST(Redact, SecretsInText) {
  const std::pair<const char*, const char*> cases[] = {
      {"https://me:pw@host/simple", "https://***@host/simple"},
      {"git+https://ghp_abc@host/a/b@v1", "git+https://***@host/a/b@v1"},
      {"https://me:p/w@d@host/x", "https://***@host/x"},
      {"get https://host/a.whl?sig=1&x=2 failed", "get https://host/a.whl?*** failed"},
      {"https://host/t/abc-123/channel", "https://host/t/***/channel"},
      {"https://a/x,https://me:pw@b/y", "https://a/x,https://***@b/y"},
      {"https://a:8080/x?next=me@b&sig=xyz", "https://a:8080/x?***"},
      {"with url: /a.whl?sig=1&jwt=2 (Caused", "with url: /a.whl?*** (Caused"},
      {"-H 'Cookie: sid=abc' x", "-H 'Cookie: ***' x"},
      {"nvcc -DTOKEN=abc -O2", "nvcc -DTOKEN=*** -O2"},
      {"-DAPI_KEY=\\\"a b\\\" -c", "-DAPI_KEY=*** -c"},
      {"-DSECRET:STRING=abc", "-DSECRET:STRING=***"},
      {"-Xcompiler=-DaccessToken=abc", "-Xcompiler=-DaccessToken=***"},
      {"twine --password x y", "twine --password *** y"},
      {"['twine', '--password', 'x', 'y']", "['twine', '--password', ***, 'y']"},
      {"curl -u me:pw", "curl -u ***"},
      {"-H 'Authorization: Bearer abc' x", "-H 'Authorization: ***' x"},
      {"AWS_SECRET_ACCESS_KEY='a b' make", "AWS_SECRET_ACCESS_KEY=*** make"},
  };
  for (const auto& [text, expected] : cases) EXPECT_EQ(Redactor({}).text(text), expected);
}

TEST(Redact, WhatARerunNeedsStays) {
  for (const char* text :
       {"-DKEY_TYPE=int64_t -DTOKEN_DIM=128 -DMAX_TOKENS=100000 -DUSE_KEY_CACHE=ON",
        "git+https://host/a/b@v1", "ssh://git@host/a", "file:///home/t/project",
        "python -u train.py", "src/token.cu:3: error: x", "pip install --user pkg",
        "error: expected ';' before '}' token", "key: value"}) {
    EXPECT_EQ(Redactor({}).text(text), text);
  }
}

TEST(Redact, AWordsValueRunsToItsEnd) {
  EXPECT_EQ(Redactor({}).words({"x", "--password", "a b", "-DTOKEN=c d", "--token", "--next"}),
            (Words{"x", "--password", "***", "-DTOKEN=***", "--token", "--next"}));
}

TEST(Redact, KnownSecretsAreHiddenWhereverTheyAppear) {
  Redactor redactor(Environment({"HF_TOKEN=hf_abcdef", "PIP_INDEX_URL=https://me:hunter22@host",
                                 "TOKENIZERS_PARALLELISM=enabled", "TOKEN_FILE=/dev/null",
                                 "PWD=/no/such/folder"}));
  redactor.learn({"-DSECRET=\"sesame42\""});
  EXPECT_EQ(redactor.text("hf_abcdef hunter22 sesame42 enabled /dev/null /no/such/folder"),
            "*** *** *** enabled /dev/null /no/such/folder");
}

TEST(Redact, NoSurroundingTextUncoversASecret) {
  EXPECT_TRUE(rc::check([] {
    const auto noise =
        rc::gen::container<std::string>(rc::gen::elementOf(std::string("a-=:/@? \n")));
    const std::string form = *rc::gen::element<std::string>(
        " https://me:ZZ@host ", " -DTOKEN=ZZ ", " https://host/?t=ZZ ", " --password ZZ ");
    RC_ASSERT(!contains(Redactor({}).text(*noise + form + *noise), "ZZ"));
  }));
}

}  // namespace cubake
