#!/bin/sh
# Run the test binary of the package in the current folder, and log its verbose output.
. "${0%/*}/wrappers.sh"

module=$PWD
until [ -f "$module/go.mod" ] || [ -z "$module" ]; do module=${module%/*}; done
name='s/^[[:space:]]*module[[:space:]"]*\([^"[:space:]]*\).*/\1/p'
package=$(sed -n "$name" "$module/go.mod" 2>/dev/null)${PWD#"$module"}

pattern=
if [ -s "$focus" ]; then
    pattern=$(awk -F "$tab" -v package="$package" '$1 == package { print $2 }' "$focus")
    [ -n "$pattern" ] || exit 0
fi

for argument; do
    shift
    case $argument in
        # Go puts this before the user's flags, so a -run of their own replaces ours.
        -test.paniconexit0) set -- "$@" "$argument" -test.v=true ${pattern:+"-test.run=$pattern"} ;;
        -test.v=false) ;;
        -test.failfast=true) [ -n "$pattern" ] || set -- "$@" "$argument" ;;
        *) set -- "$@" "$argument" ;;
    esac
done

echo "$package" >"$log"
logged "$@"
exit_code || { printf '\nFAIL\t%s\n' "$package" >>"$log" && exit_code; }
