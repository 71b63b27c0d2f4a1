# Writes wickprof(3) from wickprof.h: each comment describes the declarations that follow it, and a
# comment with none after it is a heading. Run with -v version=VERSION.

function roff(text) {
    gsub(/\\/, "\\e", text)
    gsub(/-/, "\\-", text)
    return "\\&" text
}

function prose(text) {
    text = roff(text)
    while (sub(/`/, "\\fI", text))
        sub(/`/, "\\fR", text)
    return text "\n"
}

function flush(    stop) {
    if (code != "") {
        body = body ".PP\n.EX\n.ft B\n" code ".ft R\n.EE\n"
        if (comment != "")
            body = body ".RS 4\n" prose(comment) ".RE\n"
    } else if (comment != "" && !seen_opening) {
        sub(/^[^.]*\. */, "", comment)
        sub(/ *SPDX.*/, "", comment)
        body = prose(comment)
        seen_opening = 1
    } else if (comment != "") {
        stop = match(comment " ", /[.:] /)
        body = body ".SS " (stop ? substr(comment, 1, stop - 1) : comment) "\n"
        if (stop && stop < length(comment))
            body = body prose(toupper(substr(comment, stop + 2, 1)) substr(comment, stop + 3))
    }
    code = comment = ""
}

/^\/\*/ {
    flush()
    in_comment = 1
}
in_comment {
    in_comment = !/\*\/$/
    sub(/ *\*\/$/, "")
    sub(/^[ \/]\* */, "")
    comment = comment (comment == "" || $0 == "" ? "" : " ") $0
    next
}
/^$/ {
    flush()
    next
}
continued || /^#define WICK_[A-Z_]*_\(/ {
    continued = /\\$/
    next
}
/^#(if|endif|include|define WICKPROF_H|define WICK_API)|^extern "C"|^}$/ { next }
/^WICK_API/ {
    match($0, /wick_[a-z_]*\(/)
    names = names ",\n" substr($0, RSTART, RLENGTH - 1)
}
{
    sub(/^WICK_API |^         /, "")
    if (/^#define [A-Z_]*\(/)
        sub(/\).*/, ")")
    code = code roff($0) "\n"
}

END {
    flush()
    print ".TH WICKPROF 3 \"\" \"wickprof " version "\" \"Library Functions\"\n.nh\n.ad l"
    print ".SH NAME\nwickprof" names "\n\\- CPU, heap, mutex and block profiles of this process"
    print ".SH SYNOPSIS\n.B #include <wickprof.h>\n.PP"
    print "Build with\n.BR \"$(pkg\\-config \\-\\-cflags \\-\\-libs wickprof)\" ."
    printf ".SH DESCRIPTION\n%s", body
    print ".SH SEE ALSO\n.BR wickprof (1),\nwhich lists the options"
}
