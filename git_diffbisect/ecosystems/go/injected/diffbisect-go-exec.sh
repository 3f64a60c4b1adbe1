#!/bin/sh
# Run the test binary of the package in the current folder, and log its verbose output.
. "${0%/*}/wrappers.sh"

module=$PWD
until [ -f "$module/go.mod" ] || [ -z "$module" ]; do module=${module%/*}; done
name='s/^[[:space:]]*module[[:space:]"]*\([^"[:space:]]*\).*/\1/p'
package=$(sed -n "$name" "$module/go.mod" 2>/dev/null)${PWD#"$module"}

# A line of the focus holds a package and its pattern, then a wider pattern and the subtests.
pattern= wider= subtests=
if [ -s "$focus" ]; then
    awk -F "$tab" -v package="$package" '$1 == package' "$focus" >"$log.focus"
    IFS=$tab read -r package pattern wider subtests <"$log.focus" || exit 0
fi

run() {
    for argument; do
        shift
        case $argument in
            # Go puts this before the user's flags, so a -run of their own replaces ours.
            -test.paniconexit0) set -- "$@" "$argument" -test.v=true ${pattern:+"-test.run=$pattern"} $verbose ;;
            -test.v=false) ;;
            -test.failfast=true) [ -n "$pattern$forgiving" ] || set -- "$@" "$argument" ;;
            -test.shuffle=on) note_shuffling && set -- "$@" "-test.shuffle=$seed" ;;
            *) set -- "$@" "$argument" ;;
        esac
    done
    echo "$package" >"$log"
    logged "$@"
}

# gocheck names the tests that pass only on request, and no other binary knows the flag.
verbose=
for argument; do
    case $argument in
        *.test) grep -aqsF 'gopkg.in/check%2ev1.TestingT' "$argument" && verbose=-check.v ;;
    esac
done

run "$@"
# A subtest's name may come from data. If it is gone, the others of its test run in its place.
sed -n 's/.*=== RUN  *//p' "$log" >"$log.ran"
set -f
if [ -n "$subtests" ] && printf '%s\n' $subtests | grep -qavxF -f "$log.ran"; then
    pattern=$wider
    run "$@"
fi
exit_code && exit

# A binary that reached its end says so last. A crash, or an exit in a test, does not.
last=$(grep -av '^coverage: ' "$log" | tail -n 1 | tr -d '\026')
[ "$last" = FAIL ] && grep -aq -e '--- FAIL: ' "$log" && forgive
forgiven=$?
printf '\nFAIL\t%s\n' "$package" >>"$log"
[ $forgiven = 0 ] || exit_code
