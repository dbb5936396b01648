# Completion for fish, from the arrays of help.awk.

function quoted(text) {
    return "'" replaced(replaced(text, "\\", "\\\\"), "'", "\\'") "'"
}

function spelled(option) {
    if (option == "")
        return ""
    return option ~ /^--/ ? " -l " substr(option, 3) : " -s " substr(option, 2)
}

END {
    for (c = 1; c <= commands; c++) {
        print "complete -c profkit -n __fish_use_subcommand -f -a " name[c] " -d " quoted(summary[c])
        for (o = 1; o <= options[c]; o++) {
            takes = choices[c, o] ? " -x -a " quoted(choice_names(c, o)) : value[c, o] ? " -r" : ""
            printf "complete -c profkit -n '__fish_seen_subcommand_from %s'%s%s%s -d %s\n", name[c],
                spelled(flag[c, o]), spelled(alias[c, o]), takes, quoted(help[c, o])
        }
    }
}
