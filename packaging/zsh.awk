# Completion for zsh, from the arrays of help.awk.

function quoted(text) {
    return "'" replaced(text, "'", "'\\''") "'"
}

function print_option(c, o, spelling,    text, action) {
    text = replaced(replaced(replaced(help[c, o], "\\", "\\\\"), "[", "\\["), "]", "\\]")
    if (value[c, o]) {
        spelling = spelling "="
        action = choices[c, o] ? "(" choice_names(c, o) ")" : "_files"
        action = ":" replaced(value[c, o], ":", "\\:") ":" action
    }
    print "        " quoted("*" spelling "[" text "]" action) " \\"
}

END {
    print "#compdef profkit"
    print "if ((CURRENT == 2)); then"
    print "    local -a subcommands=("
    for (c = 1; c <= commands; c++)
        print "        " quoted(name[c] ":" summary[c])
    print "    )\n    _describe subcommand subcommands\n    return\nfi"
    print "shift words\n((CURRENT--))\ncase $words[1] in"
    for (c = 1; c <= commands; c++) {
        print name[c] ")\n    _arguments \\"
        for (o = 1; o <= options[c]; o++) {
            print_option(c, o, flag[c, o])
            if (alias[c, o])
                print_option(c, o, alias[c, o])
        }
        print "        '*:file:_files' ;;"
    }
    print "esac"
}
