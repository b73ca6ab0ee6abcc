"""Features: the ways in which a command comes to mean more than its words."""

from project import Link

RUN = 'exec $CC {} "$@"\n'


def show_setting(p):
    p.code("#ifndef SETTING$N\n#define SETTING$N 0\n#endif")
    p.show("SETTING$N")


def wrapper(p):
    """A program under a compiler's name, which gets one more option from somewhere."""
    scripts = [
        RUN.format("-DSETTING$N=$LEVEL$N"),
        '. "$ROOT/tools/site.sh"\n' + RUN.format("$EXTRA"),
        'read level < "$ROOT/tools/level"\n' + RUN.format("-DSETTING$N=$level"),
        RUN.format('-DSETTING$N=$(cat "$ROOT/tools/level")'),
        'name=LEV; eval "level=\\$${name}EL$N"\n' + RUN.format("-DSETTING$N=$level"),
        '[ -e "$ROOT/tools/flag" ] && set -- -DSETTING$N=1 "$@"\n' + RUN.format(""),
        'set -- -DSETTING$N=$(ls "$ROOT/tools" | wc -l) "$@"\n' + RUN.format(""),
        'exec "$ROOT/tools/inner" "$@"\n',
        '$CC -DSETTING$N=$LEVEL$N "$@" || exit\necho "compiled at level $LEVEL$N"\n',
        'echo called >> "$ROOT/calls.log"\n' + RUN.format(""),
    ]
    script = p.pick(*scripts, "", "", "")
    content = f"#!/bin/sh\n{script}" if script else Link("$SHARED/wrap")
    if not script:
        p.variable("WRAPPED", "$CC")
        p.variable("WRAPPER_FLAG", "-DSETTING$N=1", "-DSETTING$N=2")
    elif "calls.log" in script:
        p.side_outputs.append("calls.log")
    elif "tools/level" in script:
        p.versions("tools/level", "$V", weight=6)
    elif "-e " in script or "ls " in script:
        p.file("tools/keep", "")
        p.file("tools/flag", None, "", weight=6)
    else:
        p.variable("LEVEL$N", "1", "2")
        sourced = "EXTRA=-DSETTING$N=$LEVEL$N\n"
        p.file("tools/site.sh", sourced, sourced + "EXTRA=${EXTRA}0\n", weight=1)
        p.file("tools/inner", "#!/bin/sh\n" + RUN.format("-DSETTING$N=$LEVEL$N"))
    name = p.pick(p.compiler, p.compiler, f"site-{p.compiler}", "compile")
    p.file(f"bin/{name}", content)
    p.choose("setting", "compiler", [f"$ROOT/bin/{name}"])
    show_setting(p)


def wrapper_that_edits_the_object(p):
    p.variable("STAMP$N", "1", "2")
    find = 'for word; do [ "$last" = -o ] && out=$word; last=$word; done\n'
    edit = 'case $out in *.o) objcopy --add-symbol stamp$STAMP$N=0,local "$out";; esac\n'
    p.file(f"post/{p.compiler}", f'#!/bin/sh\n$CC "$@" || exit\n{find}{edit}')
    p.choose("setting", "compiler", [f"$ROOT/post/{p.compiler}"])


def compiler_on_the_path(p):
    script = "#!/bin/sh\n" + RUN.format("-DSETTING$N=1")
    p.file(f"path/{p.compiler}", None, script, script.replace("=1", "=2"))
    p.variable("PATH", "$ROOT/path:$PATH")
    show_setting(p)


def response_files(p):
    option = p.pick("--options-file ", "-optf=") if p.is_cuda else "@"
    p.versions("inner$N.rsp", "-DSETTING$N=$V\n")
    p.file("outer$N.rsp", f"{option}$TOPinner$N.rsp\n", "-DSETTING$N=3\r\n", weight=1)
    p.flags(f"{option}$TOP{p.pick('inner', 'outer', 'outer')}$N.rsp")
    show_setting(p)


def assembler_options_file(p):
    p.versions("inner$N.as", "--defsym mark$N=$V\n")
    p.file("outer$N.as", "@$TOPinner$N.as\n")
    if p.compiler in ("gcc", "g++"):
        p.flags("-Wa,@$TOPouter$N.as")


def own_assembler(p):
    p.variable("MARK$N", "1", "2")
    p.file("prefix$N/as", None, '#!/bin/sh\nexec /usr/bin/as --defsym mark$N=$MARK$N "$@"\n')
    if p.maybe(0.5):
        p.host_flags("-B$TOPprefix$N/")
    else:
        p.variable("COMPILER_PATH", "$ROOT/prefix$N")


def specs(p):
    """gcc's specs files, or clang's configuration files."""
    if p.is_clang:
        p.versions("inner$N.cfg", "-DSETTING$N=$V\n")
        p.file("outer$N.cfg", "@inner$N.cfg\n")
        if p.maybe(0.5):
            p.flags("--config $ROOT/outer$N.cfg")
        else:
            p.variable("CCC_OVERRIDE_OPTIONS", "# +-DSETTING$N=1", "# +-DSETTING$N=2")
    else:
        p.variable("LEVEL$N", "1", "2")
        rule = "*cpp_unique_options:\n+ -DSETTING$N={}\n\n"
        p.file("inner$N.specs", rule.format("%:getenv(LEVEL$N 0)"), rule.format(3), weight=1)
        p.file("outer$N.specs", "%include <$ROOT/inner$N.specs>\n")
        p.host_flags(f"-specs=$TOP{p.pick('inner', 'outer')}$N.specs")
    show_setting(p)


def clock(p):
    p.variable("SOURCE_DATE_EPOCH", "1000000000", "1100000000")
    p.variable("TZ", "UTC0", "EAST-9")
    # Before version 16, clang does not take the time of day from the variable.
    p.show("__TIMESTAMP__" + " __DATE__ __TIME__" * (not p.is_clang), is_text=True)


def prefix_map(p):
    kind = p.pick("file", "macro", "debug")
    old = p.pick("$TOPsrc/", "$TOPsrc", "src", ".")
    p.host_flags(f"-f{kind}-prefix-map={old}=lib/", f"-f{kind}-prefix-map={old}=other/", "")
    p.show("__FILE__", is_text=True)


def sanitizer(p):
    if not p.is_clang:
        flag = p.pick("-fsanitize=undefined", "-fsanitize=undefined", "-fsanitize=address")
        p.host_flags(flag)
        p.runtime_flags.append(flag)
        p.needs_exact_names = True
    p.file("src/u$N.h", "#pragma once\nstatic inline int add$N(int a) { return a + a; }\n")
    p.include('"u$N.h"')
    p.show("add$N(2)")


def nvcc_variable(p):
    name = p.pick("NVCC_APPEND_FLAGS", "NVCC_PREPEND_FLAGS")
    p.versions("extra$N.opt", "-DSETTING$N=$V\n")
    p.variable(name, None, "-DSETTING$N=3", "--options-file $TOPextra$N.opt")
    show_setting(p)


def ptxas_options_file(p):
    p.file("inner$N.opt", "-O0\n", "-O3\n", weight=8)
    p.file("outer$N.opt", "--options-file $TOPinner$N.opt\n")
    p.flags(f"-Xptxas --options-file=$TOP{p.pick('inner', 'outer', 'outer')}$N.opt")


def host_options_file(p):
    p.file("host$N.rsp", "-O0 -DSETTING$N=1\n", "-O2 -DSETTING$N=1\n", "-O0 -DSETTING$N=2\n")
    p.host_flags("@$TOPhost$N.rsp")
    show_setting(p)


def host_wrapper(p):
    p.variable("LEVEL$N", "0", "2")
    p.file("host/site.sh", "EXTRA=-O$LEVEL$N\n")
    p.file("host/g++", '#!/bin/sh\n. "$ROOT/host/site.sh"\nexec g++ "$@" $EXTRA\n')
    if p.maybe(0.5):
        p.flags("-ccbin $TOPhost/g++")
    else:
        p.variable("NVCC_CCBIN", "$ROOT/host/g++")


def link_specs(p):
    p.variable("RELEASE$N", "1", "2")
    p.file("link$N.specs", "*link:\n+ --defsym release$N=%:getenv(RELEASE$N 0)\n\n")
    p.link_flags("-specs=link$N.specs")


def link_options_file(p):
    p.versions("inner$N.ld", "--defsym option$N=$V\n")
    p.file("outer$N.ld", "@inner$N.ld\n")
    p.link_flags("-Wl,@outer$N.ld")


def shadowed_library(p):
    """A library may be a linker script."""
    p.file("early$N/libv$N.so", None, "library$N = 1;\n")
    p.file("late$N/libv$N.so", None, "library$N = 2;\n")
    p.file("late$N/libv$N.a", "library$N = 3;\n", "INCLUDE more$N.ld\n")
    p.versions("more$N.ld", "library$N = 1$V;\n")
    p.file("lib$N", Link("early$N"), Link("late$N"))
    p.variable("LIBRARY_PATH", "$ROOT/late$N")
    p.link_flags("-Llib$N -lv$N", "-lv$N")


def run_path(p):
    p.variable("LD_RUN_PATH", None, "/one", "/two")


def link_map(p):
    p.link_flags("-Wl,-Map=program.map")
    p.side_outputs.append("program.map")


COMMANDS = [
    *[wrapper] * 4,
    wrapper_that_edits_the_object,
    compiler_on_the_path,
    response_files,
    assembler_options_file,
    own_assembler,
    specs,
    specs,
    clock,
    prefix_map,
    sanitizer,
]
NVCC_COMMANDS = [nvcc_variable, ptxas_options_file, host_options_file, host_wrapper]
LINKS = [link_specs, link_options_file, shadowed_library, run_path, link_map]
