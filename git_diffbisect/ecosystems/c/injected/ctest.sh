#!/bin/sh
# Log what CTest and each of its tests print, and run only the focus.
. "${0%/*}/wrappers.sh"

read -r pattern <"$focus"
for argument; do
    case $argument in
        -N | -h | -H | -S* | --help* | --version | --show-only* | --list-presets | \
            --print-labels | --build-and-test | --script*) exec ctest "$@" ;;
    esac
done
for argument; do
    shift
    case $argument in
        -Q | --quiet) ;;
        --stop-on-failure) [ -n "$pattern" ] || set -- "$@" "$argument" ;;
        *) set -- "$@" "$argument" ;;
    esac
done

unset GTEST_OUTPUT
# The last -R counts, so the user's own replaces ours.
logged ctest -V ${pattern:+-R "$pattern"} "$@" ${pattern:+--no-tests=ignore}
exit_code
