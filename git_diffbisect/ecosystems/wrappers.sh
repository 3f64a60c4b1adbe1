# The start of every wrapper. It sets $wrappers (their folder), $focus and $log (two files).
# `install` adds $forgiving and $seed, from the plan.

wrappers=${0%/*}
focus=$0.focus
log=$0.$$.log
tab='	'

PATH=:$PATH:
while :; do
    case $PATH in
        *":$wrappers:"*) PATH=${PATH%%":$wrappers:"*}:${PATH#*":$wrappers:"} ;;
        *) break ;;
    esac
done
PATH=${PATH#:}
PATH=${PATH%:}

# Run a command and add its output to the log. `exit_code` gives its code, which a pipe would lose.
logged() {
    { "$@" 2>&1; echo $? >"$log.code"; } | tee -a "$log"
}

# For a run with failed tests that reached its end. It succeeds if that must seem to have passed.
forgive() {
    [ -n "$forgiving" ] && : >"$log.forgiven"
}

note_shuffling() {
    : >"$wrappers/../shuffled"
}

exit_code() {
    read -r code <"$log.code"
    return "$code"
}
