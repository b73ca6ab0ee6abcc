#include "support/redact.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "support/safe_values.h"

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
      {"-DlicenseKey=a -DAPI_KEYS=b -DSSHKEY2=c", "-DlicenseKey=*** -DAPI_KEYS=*** -DSSHKEY2=***"},
      {"-DTOKEN:INTERNAL=a -D KEY:FILEPATH=b", "-DTOKEN:INTERNAL=*** -D KEY:FILEPATH=***"},
      {R"({"token": "a \" b", "n": 1})", R"({"token": ***, "n": 1})"},
      {R"({"keys":["a]","b"],"pw":12,"n":1})", R"({"keys":***,"pw":***,"n":1})"},
      {R"("{\"apiKey\":\"a b\"}" x)", R"("{\"apiKey\":***}" x)"},
      {"{'auth': {'user': 'a'}} x", "{'auth': ***} x"},
      {R"(["--password","x","y"])", R"(["--password",***,"y"])"},
      {"db:\n  password: a b\n  port: 1", "db:\n  password: ***\n  port: 1"},
      {"-H X-Api-Key:abc", "-H X-Api-Key:***"},
      {"token = abc\nKEY += x", "token = ***\nKEY += ***"},
      {"3 | #define API_TOKEN \"a\"\n", "3 | #define API_TOKEN ***\n"},
      {"cc '-DTOKEN=a b' -DKEY=a\\ b -DPASS=a'b c' -c", "cc '-DTOKEN=***' -DKEY=*** -DPASS=*** -c"},
      {"x -password a --user=me:pw db.secret.1=c", "x -password *** --user=*** db.secret.1=***"},
      {"Uid=me;Pwd=abc", "Uid=me;Pwd=***"},
      {"login hf_aBcDeFgHiJkLmNoPqRsT now", "login *** now"},
  };
  for (const auto& [text, expected] : cases) EXPECT_EQ(Redactor({}).text(text), expected);
}

TEST(Redact, WhatARerunNeedsStays) {
  for (const char* text :
       {"-DKEY_TYPE=int64_t -DTOKEN_DIM=128 -DMAX_TOKENS=100000 -DUSE_KEY_CACHE=ON",
        "git+https://host/a/b@v1", "ssh://git@host/a", "file:///home/t/project",
        "python -u train.py", "src/token.cu:3: error: x", "pip install --user pkg",
        "error: expected ';' before '}' token", "key: value", "KeyError: 'x'", "Token::parse",
        "3 | int key = f(x);", "cc -lsecret a.o", "hf_transformers_kernels/a.cu"}) {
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

TEST(Redact, OnlyHarmlessValuesAreStored) {
  const Redactor redactor = Redactor::of_unknown_values();
  const Words harmless = {"-std=c++17",       "-gencode=arch=compute_80,code=sm_80",
                          "-DN=128",          "-DT=int64_t",
                          "-Xcompiler=-fPIC", "-DROOT=/usr/local",
                          "torch==2.13.0",    "-DTORCH_EXTENSION_NAME=fused_adam"};
  EXPECT_EQ(redactor.words(harmless), harmless);
  EXPECT_EQ(redactor.words({"-DBY=a b", "-DF(x)=y", "-DPIN=12345678", "-Xcompiler=-DBY=a",
                            "-DHOOK=/T0/B0", "sh", "-c", "BY=a cc -DBY='a b' -DN=1 -c a.c"}),
            (Words{"-DBY=***", "-DF(x)=***", "-DPIN=***", "-Xcompiler=-DBY=***", "-DHOOK=***", "sh",
                   "-c", "BY=*** cc -DBY=*** -DN=1 -c a.c"}));
}

TEST(Redact, AFlagIsShownAsFarAsItIsHarmless) {
  for (const char* flag : {"-O3", "-DNDEBUG", "-std=c++17", "-Iinclude", "src/a.cu", "-Wl,-O1",
                           "-gencode=arch=compute_80,code=sm_80", "-Xcompiler=-march=native,-g"}) {
    EXPECT_EQ(safe_form_of_flag(flag), flag);
  }
  const std::pair<const char*, const char*> cases[] = {
      {"-DN=1", "-DN=***"},
      {"BY=a", "BY=***"},
      {"YWJjZA==", "***"},
      {"-Wl,-soname,a", "-Wl,-soname,***"},
      {"-frandom-seed=a", "-frandom-seed=***"},
      {"-Xcompiler=-march=native,-DBY=a,-g", "-Xcompiler=-march=native,-DBY=***"}};
  for (const auto& [flag, shown] : cases) EXPECT_EQ(safe_form_of_flag(flag), shown);
}

TEST(Redact, NoSurroundingTextUncoversASecret) {
  EXPECT_TRUE(rc::check([] {
    const auto noise =
        rc::gen::container<std::string>(rc::gen::elementOf(std::string("a-=:/@? \n")));
    const std::string form = *rc::gen::element<std::string>(
        " https://me:ZZ@host ", " -DTOKEN=ZZ ", " https://host/?t=ZZ ", " --password ZZ ",
        R"( {"apiKeys": ["a", "ZZ"]} )", " -DmyToken:PATH='a ZZ' ");
    RC_ASSERT(!contains(Redactor({}).text(*noise + form + *noise), "ZZ"));
  }));
}

}  // namespace cubake
