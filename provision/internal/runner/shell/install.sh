# shellcheck shell=sh
# Puts staged files in place, as the first part of a step. It sets no variable,
# because the step's own are in the environment. $0 is in the runner's scratch
# folder, two below the ledger.

set -e

# refuse REASON fails the step before its script, and says why in its log and beside it.
refuse() {
	printf 'sub: %s\n' "$1"
	printf %s "$1" >"${0%/tmp/*}/logs/$SUB_STEP.why"
	exit 1
}

# replaceable DEST refuses what mv would move a file into, not over.
replaceable() {
	[ ! -d "$1" ] || refuse "$1 is a folder"
}

# validate STAGED DEST SCRIPT
validate() {
	case $1 in
	/*) ;;
	*) set -- "$PWD/$1" "$2" "$3" ;;
	esac
	(give_vars && export SUB_FILE="$1" && strict "$3") || refuse "validate rejected the new $2 (exit status $?); no file was replaced"
}

# keep DEST saves a file that sub did not write.
keep() {
	[ -e "$1" ] || [ -L "$1" ] || return 0
	set -- "$1" "${0%/tmp/*}/originals/$(this_turn)/$1"
	# The first is the original: what a retry finds there is its own work.
	[ ! -e "$2" ] && [ ! -L "$2" ] || return 0
	(umask 077 && mkdir -p "${2%/*}")
	cp -pPR "$1" "${2%/*}/.sub-part"
	mv -f "${2%/*}/.sub-part" "$2"
}

# written STEP LINES records what is in place, so that it is not saved in turn.
written() {
	(umask 077 && mkdir -p "${0%/tmp/*}/files" && printf %s "$2" >"${0%/tmp/*}/files/$1")
	rm -f "${0%/*}/staged"
}
