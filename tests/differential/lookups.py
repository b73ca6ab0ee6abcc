"""Features: the ways in which a compiler comes to read one file and not another."""

from project import Dated, Link


def define(value):
    return f"#define FOUND$N {value}\n"


def include_and_show(p, name):
    p.include(name)
    p.show("FOUND$N")


def shadowed_header(p):
    chained = "#include_next <s$N.h>\n"
    p.file("first$N/s$N.h", None, None, define(1), chained)
    p.file("second$N/s$N.h", None, define(2), chained)
    p.file("last$N/s$N.h", define(3), define(4), weight=1)
    orders = ["-I$TOPfirst$N -I$TOPsecond$N", "-I $TOPsecond$N -I$TOPfirst$N/"]
    p.flags(*orders, "-isystem $TOPfirst$N -I$TOPsecond$N")
    p.flags("-isystem $TOPlast$N")
    include_and_show(p, "<s$N.h>")


def header_beside_the_source(p):
    p.file("src/sub$N/b.h", None, define(1))
    p.file("quoted$N/sub$N/b.h", None, define(2))
    p.file("last$N/sub$N/b.h", define(3))
    p.host_flags("-iquote$TOPquoted$N", "")
    p.flags("-I$TOPlast$N")
    include_and_show(p, '"sub$N/b.h"')


def no_file_in_the_way(p):
    """Compilers pass over a folder and a broken link that have a header's name."""
    p.file("target$N", None, define(1))
    p.file("folder$N/file", "")
    p.file("first$N/n$N.h", None, Link("../target$N"), Link("../folder$N"), define(2))
    p.file("last$N/n$N.h", define(3))
    p.flags("-I$TOPfirst$N -I$TOPlast$N")
    include_and_show(p, "<n$N.h>")


def duplicate_folder(p):
    """A compiler drops an include folder that is the same as a system one, or an earlier one."""
    for value in (1, 2):
        p.file(f"sdk$N-{value}/d$N.h", define(value))
    p.file("between$N/d$N.h", p.pick(None, define(3)))
    p.file("sdk$N", Link("sdk$N-1"), Link("sdk$N-2"), Link("$ROOT/sdk$N-1"), weight=6)
    later = p.pick("-isystem $TOPsdk$N-1", "-isystem $TOPsdk$N-1/.", "-I$TOPsdk$N-2")
    p.flags(f"-I$TOPsdk$N -I$TOPbetween$N {later}")
    include_and_show(p, "<d$N.h>")


def next_in_duplicate_folder(p):
    for name in "ab":
        p.file(f"{name}$N/c$N.h", "+1\n#include_next <c$N.h>\n")
    p.file("end$N/c$N.h", "+10\n")
    p.file("again$N", Link("a$N"), Link("b$N"), None, weight=6)
    p.flags("-I$TOPa$N -I$TOPagain$N -I$TOPend$N")
    p.code("enum { found$N = 0\n#include <c$N.h>\n};")
    p.show("found$N")


def parent_of_a_link(p):
    for value in (1, 2):
        p.file(f"tree$N-{value}/inner/keep", "")
        p.file(f"tree$N-{value}/include/p$N.h", define(value))
    p.file("include/p$N.h", define(3))
    p.file("way$N", Link("tree$N-1/inner"), Link("tree$N-2/inner"), Link("src"), weight=6)
    folder, name = p.pick(("way$N/../include", "<p$N.h>"), ("way$N", "<../include/p$N.h>"))
    p.flags(f"-I$TOP{folder}")
    include_and_show(p, name)


def parent_of_a_missing_folder(p):
    p.file("gone$N/keep", None, "", weight=6)
    p.file("first$N/g$N.h", define(1))
    p.file("last$N/g$N.h", define(2))
    p.flags("-I$TOPgone$N/../first$N -I$TOPlast$N")
    include_and_show(p, "<g$N.h>")


def linked_header(p):
    """Its neighbours are those of the link."""
    p.file("real$N/l.h", '#include "near.h"\n')
    p.file("real$N/near.h", define(1))
    p.file("real$N/other.h", define(4))
    p.file("src/view$N/near.h", define(2), define(3), Link("../../real$N/near.h"))
    p.file("src/view$N/l.h", Link("../../real$N/l.h"), Link("../../real$N/other.h"))
    include_and_show(p, '"view$N/l.h"')


def equal_headers(p):
    """Whether `#pragma once` takes two files for one depends on their inodes, bytes and times."""
    text = '#pragma once\n#include "part.h"\n'
    p.file("src/add$N/op.h", Dated(text, 0))
    links = Link("../add$N/op.h"), Link("../add$N/op.h", hard=True)
    p.file("src/mul$N/op.h", Dated(text, 0), Dated(text, 60), Dated(text, 60), *links, weight=6)
    p.file("src/add$N/part.h", "extern int add$N;\n")
    p.file("src/mul$N/part.h", "#define SECOND$N\n")
    p.include('"add$N/op.h"')
    p.pick(p.code, lambda line: p.opening.append(p.numbered(line)))('#include "mul$N/op.h"')
    p.code("#ifdef SECOND$N\nenum { found$N = 2 };\n#else\nenum { found$N = 1 };\n#endif")
    p.show("found$N")


def header_included_twice(p):
    guard = "#ifndef GUARD$N\n#define GUARD$N\n{}#endif\n"
    count = "#ifdef ONCE$N\n#undef FOUND$N\n#define FOUND$N 2\n#else\n#define ONCE$N\n"
    count += "#define FOUND$N 1\n#endif\n"
    p.file("src/t$N.h", count, guard.format(count), "#pragma once\n" + count)
    p.include('"t$N.h"')
    p.code(p.pick("", "#undef GUARD$N\n") + p.pick('#include "t$N.h"', '#include "../src/t$N.h"'))
    p.show("FOUND$N")


def optional_header(p):
    p.file("extra$N/deep/o$N.h", None, "", weight=6)
    p.flags("-I$TOPextra$N")
    test = "#if __has_include(<deep/o$N.h>)\n" + define(1) + "#else\n" + define(0) + "#endif\n"
    p.file("src/o$N.h", test)
    include_and_show(p, '"o$N.h"')


def search_variable(p):
    name = p.pick("CPATH", "C_INCLUDE_PATH" if p.language == "c" else "CPLUS_INCLUDE_PATH")
    p.file("one$N/v$N.h", define(1), None)
    p.file("two$N/v$N.h", define(2))
    p.file("last$N/v$N.h", define(3))
    p.variable(name, None, "$ROOT/one$N", "$TOPtwo$N:$TOPone$N", ":$ROOT/two$N")
    p.host_flags("-idirafter$TOPlast$N")
    include_and_show(p, "<v$N.h>")


def forced_header(p):
    p.versions("forced$N/f$N.h", define("$V"))
    p.file("f$N.h", None, define(3))
    option = "-include" if p.is_cuda else p.pick("-include", "-imacros")
    p.flags(f"-I$TOPforced$N {option} f$N.h")
    p.show("FOUND$N")


def computed_header(p):
    p.versions("src/c$N_1.h", define("$V"))
    p.file("src/c$N_2.h", define(3))
    p.flags("-DWHICH$N=c$N_1.h", "-DWHICH$N=c$N_2.h")
    p.file("src/c$N.h", "#define Q$N(x) #x\n#define S$N(x) Q$N(x)\n#include S$N(WHICH$N)\n")
    include_and_show(p, '"c$N.h"')


def assembler_input(p):
    directive, text = p.pick((".incbin", "$V"), (".include", ".byte $V\n"))
    p.versions("assets$N/data$N", text)
    p.file("data$N", None, text.replace("$V", "3"))
    p.flags("-I$TOPassets$N")
    p.code(f'__asm__(".pushsection .rodata\\n{directive} \\"data$N\\"\\n.popsection");')


def generated_header(p):
    """The build writes it first, and says nothing of who needs it."""
    p.versions("template.h", "#define GENERATED $V\n")
    if p.driver != "bare" and not p.heavy:
        p.in_order = True
        p.code('#include "generated.h"')
        p.show("GENERATED")


LOOKUPS = [
    shadowed_header,
    header_beside_the_source,
    no_file_in_the_way,
    duplicate_folder,
    next_in_duplicate_folder,
    parent_of_a_link,
    parent_of_a_missing_folder,
    linked_header,
    equal_headers,
    header_included_twice,
    optional_header,
    search_variable,
    forced_header,
    computed_header,
    assembler_input,
    generated_header,
]
