#!/bin/sh
# How the reverted* files beside this script were made, with release 0.1.0 on PATH.
set -e
here=$(cd "$(dirname "$0")" && pwd)
export GIT_AUTHOR_NAME=Test GIT_AUTHOR_EMAIL=test@example.invalid GIT_CONFIG_GLOBAL=/dev/null
export GIT_COMMITTER_NAME=Test GIT_COMMITTER_EMAIL=test@example.invalid
cd "$(mktemp -d)"
git init -q -b base
odd=$(printf 'caf\351.txt')
printf 'fine \351\n' >"$odd"
echo 1 >bystander
git add -A
git commit -qm Base
printf 'BUG \351\n' >"$odd"
chmod 600 "$odd"
echo 2 >bystander
echo BUG >added
git diffbisect -- sh -c '! grep -q BUG *'
git diffbisect show --patch - >"$here/reverted.patch"
git diffbisect revert | tail -1 >"$here/reverted-undo.txt"
git diffbisect show --json >"$here/reverted-shown.json"
cp .git/diffbisect/last.json "$here/reverted.json"
git switch -qc reverted
git commit -qam Reverted
git branch saved stash
git branch full "$(python3 -c 'import json, sys; print(json.load(sys.stdin)["report"][0][3])' <"$here/reverted.json")"
git fast-export base reverted saved full >"$here/reverted.fast-export"
