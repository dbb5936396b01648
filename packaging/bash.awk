# Completion for bash, from the arrays of help.awk. With no match, bash offers file names.

function print_command(c,    o, flags) {
    for (o = 1; o <= options[c]; o++) {
        flags = flags (o > 1 ? " " : "") flag[c, o] (alias[c, o] ? " " alias[c, o] : "")
        if (choices[c, o])
            printf "    '%s %s '*) words='%s' ;;\n", name[c], flag[c, o], choice_names(c, o)
    }
    printf "    '%s '*' -'*) words='%s' ;;\n", name[c], flags
}

END {
    print "_profkit() {"
    print "    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} words="
    print "    [[ $current == = ]] && current="
    print "    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}"
    print "    case \"${COMP_WORDS[1]} $previous $current\" in"
    for (c = 1; c <= commands; c++) {
        names = names (c > 1 ? " " : "") name[c]
        print_command(c)
    }
    print "    esac"
    printf "    ((COMP_CWORD == 1)) && words='%s'\n", names
    print "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$current\")"
    print "}"
    print "complete -o default -F _profkit profkit"
}
