#!/bin/sh
limit=$(grep ^limit limits.txt) || exit 0
echo "error: $limit is too low"
exit 1
