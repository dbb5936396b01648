# profkit(1), from the arrays of help.awk.

function roff(text) {
    return "\\&" replaced(replaced(replaced(text, "\\", "\\e"), "-", "\\-"), "'", "\\(aq")
}

function print_option(c, o,    k) {
    printf ".TP\n\\fB%s\\fR", roff((alias[c, o] ? alias[c, o] ", " : "") flag[c, o])
    print value[c, o] ? "=\\fI" roff(value[c, o]) "\\fR" : ""
    print roff(help[c, o])
    for (k = 1; k <= choices[c, o]; k++)
        printf ".br\n\\fB%s\\fR: %s\n", roff(choice[c, o, k]), roff(choice_help[c, o, k])
}

function print_command(c,    o, e) {
    print ".SS " name[c]
    print roff(summary[c]) "."
    for (o = 1; o <= options[c]; o++)
        print_option(c, o)
    print ".PP\nExample:\n.IP\n.EX"
    for (e = 1; e <= examples[c]; e++)
        print roff(example[c, e])
    print ".EE"
}

END {
    printf ".TH PROFKIT 1 \"\" \"profkit %s\"\n", version
    print ".SH NAME\nprofkit \\- merge, inspect and generate coverage and PGO profiles"
    print ".SH SYNOPSIS\n.nf"
    for (c = 1; c <= commands; c++)
        printf "\\fBprofkit %s\\fR %s\n", name[c], roff(usage[c])
    print ".fi\n.SH DESCRIPTION"
    print ".B profkit\nreads and writes LLVM instrumentation profiles and AutoFDO sample profiles."
    print "Started as\n.BR llvm\\-profdata ,\n.B llvm\\-profgen"
    print "or either with a version suffix, it takes that tool's command line."
    print ".PP\nOptions take one dash or two, and their value after = or as the next word."
    print "An argument\n.BI @ FILE\nstands for the words in that file."
    print "Each command lists its rare options with\n.BR \\-\\-help\\-hidden ."
    print ".SH COMMANDS"
    for (c = 1; c <= commands; c++)
        print_command(c)
    print ".SH ENVIRONMENT\n.TP\n.B PROFKIT_TARGET_LLVM"
    print "The major version of LLVM that must be able to read the output."
    print ".SH FILES\n.TP\n.I PREFIX/libexec/profkit"
    print "Links under LLVM's names. Put this folder first on PATH to use them."
    print ".TP\n.I PREFIX/share/doc/profkit\nThe manual and examples."
    print ".SH SEE ALSO\n.BR clang (1),\n.BR llvm\\-cov (1),\n.BR llvm\\-profdata (1),\n.BR perf (1)"
}
