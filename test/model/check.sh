#!/bin/sh
# Searches every state of each model. Then takes out one safeguard at a time, and
# expects the search to find what it guards against.
set -eu
models=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# search OPTIMIZATION MODEL [NAME] leaves its verdict in the file "result".
search() {
	spin ${3:+"-D$3"} -a "$models/$2.pml"
	gcc "$1" -w -DSAFETY -DMEMLIM=3500 -o pan pan.c
	./pan -n -m100000 -w24 >result
}

fail() {
	cat result
	echo "FAIL $*" >&2
	exit 1
}

# holds MODEL [NAME]. A search that ran out of depth or memory also counts no errors.
holds() {
	search -O1 "$@"
	grep -q 'errors: 0$' result || fail "$*: a property is violated"
	! grep -q -e 'too small' -e 'not completed' result || fail "$*: the search is incomplete"
	echo "ok   $*: holds in $(awk '/states, stored/ { print $1 }' result) states"
}

# breaks MODEL NAME PATTERN WHAT expects an assertion that matches PATTERN to fail.
breaks() {
	search -O0 "$1" "$2"
	grep -q "assertion violated.*$3" result || fail "$1 $2: the search did not find that $4"
	echo "ok   $1 $2: $4"
}

repeats() { breaks "$1" "$2" unknown 'the step starts again'; }
finishes() { breaks "$1" NEVER_FINISHES ' 0 ' 'the step can finish'; }

holds turn
finishes turn
repeats turn WITHOUT_EXCLUSIVE_LINK
repeats turn WITHOUT_RUNNER_FIRST
repeats turn WITHOUT_CHECK_OF_RUNNER
repeats turn WITHOUT_CARRIED_BEGIN
repeats turn WITHOUT_FLUSH_OF_BEGIN
repeats turn WITHOUT_FLUSH_AT_TURN
repeats turn WITHOUT_END_AFTER_FLUSH
repeats turn WITHOUT_FIRST_OPEN_STEP

holds fleet
holds fleet SHARE_TWO
holds fleet RESTORES
finishes fleet
repeats fleet WITHOUT_SECOND_READING
repeats fleet WITHOUT_CHECK_AT_START
repeats fleet WITHOUT_INTERRUPTED
repeats fleet WITHOUT_TURN_TO_CANCEL
repeats fleet WITHOUT_BAR
repeats fleet WITHOUT_SAME_LEDGER
repeats fleet WITHOUT_DOUBT
repeats fleet WITHOUT_SAME_BOOT
breaks fleet WITHOUT_SHARED_ENDINGS calm_runs 'both operators stay refused'

intrudes() { breaks task "$1" half_done 'a step starts on a host that other work has'; }

holds task
breaks task NEVER_FINISHES succeeded 'every step can finish'
intrudes WITHOUT_HOLD
repeats task WITHOUT_TURN_TO_MARK
intrudes WITHOUT_FLUSH_OF_MARK
repeats task WITHOUT_WAIT_FOR_OWN
repeats task WITHOUT_OWN_INTERRUPTED
