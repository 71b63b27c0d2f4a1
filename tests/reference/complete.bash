#!/bin/bash
# Prints what bash would offer for the last of these words.
# shellcheck disable=SC1091,SC2034
source "$BUILD/reference/wickprof"
COMP_WORDS=(wickprof "$@")
COMP_CWORD=$#
current=${*: -1}
_wickprof wickprof "${current#=}"
echo "${COMPREPLY[*]}"
