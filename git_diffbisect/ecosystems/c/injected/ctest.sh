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
        --stop-on-failure) [ -n "$pattern$forgiving" ] || set -- "$@" "$argument" ;;
        # Before CMake 4.1 it takes no seed, and only the declared order can be repeated.
        --schedule-random) ctest --help | grep -q -e --schedule-random-seed &&
            case " $* " in
                *" --schedule-random-seed"*) set -- "$@" "$argument" ;;
                *) note_shuffling && set -- "$@" "$argument" --schedule-random-seed "$seed" ;;
            esac ;;
        *) set -- "$@" "$argument" ;;
    esac
done

unset GTEST_OUTPUT
# The last -R counts, so the user's own replaces ours.
logged ctest -V ${pattern:+-R "$pattern"} "$@" ${pattern:+--no-tests=ignore}
exit_code && exit

# It must have come to its last test, and a program that is missing was not built.
grep -aq '^ *\([0-9][0-9]*\)/\1 Test ' "$log" && grep -aq '^[^:]* tests failed out of ' "$log" &&
    ! grep -aq '\*\*\*Not Run  ' "$log" && forgive || exit_code
