# Usage: bash python.sh PYTHON ARGS...
# setup-python's builds find libpython by themselves only in a hosted runner's own tool cache, and
# not in a container. The test inherits this variable, so it is set only where it is needed.
if ! "$1" -I -c '' 2>/dev/null; then
  export LD_LIBRARY_PATH="${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$(dirname "$(readlink -f "$1")")/../lib"
fi
exec "$1" -I "${@:2}"
