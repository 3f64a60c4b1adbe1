#!/bin/sh
# Make `go test` start each test binary through diffbisect-go-exec, and build only the focus.
. "${0%/*}/wrappers.sh"

case $1:$2:$3 in
    -C:*:test) cd "$2" || exit; shift 3 ;;
    test:-C:*) cd "$3" || exit; shift 3 ;;
    test:*) shift ;;
    *) exec go "$@" ;;
esac
: >"$log"

# Go starts the binaries of another system through a program of this name.
launcher=$(command -v "go_${GOOS-}_${GOARCH-}_exec")
set -f
tags= previous=
for argument in $(go env GOFLAGS 2>/dev/null) "$@"; do
    case $previous$argument in
        -args | --args) break ;;
        -exec=* | --exec=*) launcher=$previous$argument launcher=${launcher#*=} ;;
        -tags=* | --tags=*) tags=$previous$argument ;;
        -c | -c=* | -C=*) exec go test "$@" ;;
    esac
    case $argument in
        -exec | --exec | -tags | --tags) previous=$argument= ;;
        *) previous= ;;
    esac
done

focused_packages() {
    cut -f 1 "$focus" >"$log.packages"
    # A pattern must leave some package, and this one has no tests.
    go list -e -find ${tags:+"$tags"} "$1" 2>/dev/null | grep -xF -f "$log.packages" || echo unsafe
}

previous=
for argument; do
    shift
    case $previous:$argument in
        -args:* | --args:*) set -- "$@" "$argument" && continue ;;
        -exec:* | --exec:* | *:-exec | *:--exec | *:-exec=* | *:--exec=*) ;;
        -*coverpkg:* | -*run:* | -*skip:* | *:-*) set -- "$@" "$argument" ;;
        *...) if [ -s "$focus" ]; then
            set -- "$@" $(focused_packages "$argument")
        else
            set -- "$@" "$argument"
        fi ;;
        *) set -- "$@" "$argument" ;;
    esac
    previous=$argument
done

exec go test -exec "'$wrappers/diffbisect-go-exec' $launcher" "$@"
