#!/bin/sh
# Log what `cargo test` prints. With a focus, build and run each of its targets by itself.
# No variable is set that cargo tracks, so nothing is built again.
. "${0%/*}/wrappers.sh"

set -f
global= subcommand=
for argument; do
    case $subcommand:$argument in
        :[+-]*) global="$global $argument" ;;
        :*) subcommand=$argument ;;
        *:--message-format* | *:--no-run | *:--list | *:--help | *:-h | *:*json) exec cargo "$@" ;;
    esac
done

# nextest has a report of its own. Its filters add up, so ours takes the place of the user's.
if [ "$subcommand" = nextest ]; then
    case " $* " in *" nextest run "* | *" nextest r "*) ;; *) exec cargo "$@" ;; esac
    filter=$(cat "$wrappers/nextest.filter") previous=
    printf '[profile.default.junit]\npath = "%s"\n' "$log.xml" >"$log.toml"
    for argument; do
        shift
        case ${filter:+focused}:$previous:$argument in
            focused:*:-E* | focused:*:--filter*) ;;
            focused:-E:* | focused:--filterset:* | focused:--filter-expr:*) ;;
            *:*:--fail-fast | *:*:--no-fail-fast) [ "$filter$forgiving" ] || set -- "$@" "$argument" ;;
            *:nextest:*)
                set -- "$@" "$argument" "--tool-config-file=diffbisect:$log.toml"
                [ -z "$filter$forgiving" ] || set -- "$@" --no-fail-fast
                [ -z "$filter" ] || set -- "$@" -E "$filter"
                ;;
            *) set -- "$@" "$argument" ;;
        esac
        previous=$argument
    done
    cargo "$@"
    code=$?
    [ $code = 100 ] && forgive || exit $code # 100 means that the run ended, with failed tests
    exit 0
fi

case $subcommand in test | t) ;; *) exec cargo "$@" ;; esac
for argument in $global $subcommand; do shift; done
set -- $global "$@"
global=

# Take out the choice of targets, and the flags that would hide the names of tests.
targets= go_on=${forgiving:+--no-fail-fast} is_filtered= exact=--exact separator=-- previous=
for argument; do
    shift
    case $separator:$previous:$argument in
        --:*:+*) global=$argument ;;
        *:-q | *:--quiet | :*:--format | :--format:* | :*:--format=*) ;;
        --:*:--no-fail-fast) go_on=$argument ;;
        --:--bin:* | --:--test:* | --:--example:* | --:--bench:*) targets="$targets $argument" ;;
        --:*:--lib | --:*:--doc | --:*:--all-targets | --:*:--bin* | --:*:--test* | \
            --:*:--example* | --:*:--bench*) targets="$targets $(echo " $argument" | sed 's/ //;s/=/ /')" ;;
        *)
            set -- "$@" "$argument"
            case $previous:$argument in
                *:--) separator= ;;
                *:--skip*) exact= ;;
                *:--exact) is_filtered=yes ;;
                *:-* | -[pFjZ]:* | --package:* | --exclude:* | --features:* | --jobs:* | \
                    --target:* | --*-dir:* | --*-path:* | --profile:* | --color:* | --config:* | \
                    --skip:* | --test-threads:* | --logfile:* | --shuffle-seed:*) ;;
                *) is_filtered=yes ;;
            esac
            ;;
    esac
    previous=$argument
done
set -- "$@" $separator

cargo_test() {
    CARGO_TERM_QUIET=false cargo $global test --message-format=json-render-diagnostics "$@"
}

# BusyBox's grep lacks this flag.
promptly=--line-buffered
echo | grep -q $promptly '' 2>/dev/null || promptly=

runs=0
run() {
    log=$0.$$.$((runs += 1)).log
    echo "$target" >"$log"
    logged cargo_test $target $go_on "$@" $names | grep -av $promptly '^{"reason":"'
    echo 'cargo has ended' >>"$log"
    # Only with one thread does the harness name a test before it runs, and so before it crashes.
    awk '/^running [0-9]+ tests?$/ { open = 1 } /^test result: / { open = 0 }
        open && /to rerun pass/ && match($0, /--(lib|(bin|test|example|bench) [^`'\'']+)/) {
            print substr($0, RSTART, RLENGTH); open = 0
        }' "$log" >"$log.crashed"
    while read -r crashed; do
        (export RUST_TEST_THREADS=1 && cargo_test $crashed --no-fail-fast "$@" $names) \
            >>"$log" 2>&1 </dev/null
    done <"$log.crashed"
    exit_code || { only_tests_failed && forgive; } || exit_code
}

# Whether each target that cargo blames had just given its totals, and so neither crashed nor
# failed to build.
only_tests_failed() {
    awk '/to rerun pass/ { blamed = 1; if (!totals) other = 1 }
        NF && !/^all doctests ran / { totals = /^test result: .*FAILED/ }
        END { exit other || !blamed }' "$log"
}

is_selected() {
    case "$1:$targets " in
        *": " | *:*"$1 "* | *:*"${1% *}s "* | *:*"${1% *}es "* | *:*[*?[]*) ;;
        --doc:*) false ;;
        *" --all-targets "* | *" --tests "*) ;;
        *) false ;;
    esac
}

if [ ! -s "$focus" ]; then
    target=$targets names=
    run "$@"
    exit
fi

failed=0 go_on=--no-fail-fast
while IFS=$tab read -r target names <&3; do
    is_selected "$target" || continue
    # Filters add up, so ours would widen the user's. A doc test is selected by part of its name.
    [ -z "$is_filtered" ] || names=
    [ "$target" = --doc ] || names=${names:+$exact $names}
    absent='error.*: (no [a-z]+ targets? (named|found)|target .* requires the features)'
    run "$@" 3<&- || grep -Eq "^[^ ]*$absent" "$log" || failed=101
done 3<"$focus"
exit $failed
