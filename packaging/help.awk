# Reads `profkit --version` and each subcommand's --help into arrays for the END rule of a style.
#
# Subcommand c, 1..commands:   name[c], summary[c], usage[c], example[c, 1..examples[c]]
# Its option o, 1..options[c]: flag[c, o], alias[c, o], value[c, o], help[c, o]
# Its choice k, 1..choices[c, o]: choice[c, o, k], choice_help[c, o, k]

function after_words(text, count) {
    while (count-- > 0)
        sub(/^ *[^ ]+ */, "", text)
    return text
}

function replaced(text, old, new,    at, done) {
    for (done = ""; (at = index(text, old)) > 0; text = substr(text, at + length(old)))
        done = done substr(text, 1, at - 1) new
    return done text
}

function choice_names(c, o,    k, names) {
    for (k = 1; k <= choices[c, o]; k++)
        names = names (k > 1 ? " " : "") choice[c, o, k]
    return names
}

NR == 1 { version = $2 }
/^OVERVIEW: / { c = ++commands; summary[c] = after_words($0, 1); section = "" }
/^USAGE: / { name[c] = $3; usage[c] = after_words($0, 3) }
/^(OPTIONS|EXAMPLE):/ { section = $1; next }
NF == 0 { next }

section == "EXAMPLE:" { example[c, ++examples[c]] = substr($0, 3) }

section == "OPTIONS:" && /^  -/ {
    o = ++options[c]
    words = $1 ~ /,$/ ? 2 : 1
    alias[c, o] = words == 2 ? substr($1, 1, length($1) - 1) : ""
    equals = index($words, "=")
    flag[c, o] = equals ? substr($words, 1, equals - 1) : $words
    value[c, o] = equals ? substr($words, equals + 1) : ""
    help[c, o] = after_words($0, words)
    next
}

section == "OPTIONS:" && /^      =/ {
    k = ++choices[c, o]
    choice[c, o, k] = substr($1, 2)
    choice_help[c, o, k] = after_words($0, 1)
    next
}

# The text of an option or choice whose name was too long to share its line.
section == "OPTIONS:" {
    sub(/^ +/, "")
    if (choices[c, o])
        choice_help[c, o, k] = choice_help[c, o, k] $0
    else
        help[c, o] = help[c, o] $0
}
