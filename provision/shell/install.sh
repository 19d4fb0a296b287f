# shellcheck shell=sh
# Puts staged files in place, as the first part of a step. It sets no variable,
# because the step's own are in the environment. $0 is in the runner's scratch
# folder, two below the ledger.

set -e

# replaceable DEST... refuses what mv would move a file into, not over.
replaceable() {
	while [ $# != 0 ]; do
		if [ -d "$1" ]; then
			printf 'sub: %s is a folder\n' "$1"
			exit 1
		fi
		shift
	done
}

# validate STAGED DEST SCRIPT
validate() {
	case $1 in
	/*) ;;
	*) set -- "$PWD/$1" "$2" "$3" ;;
	esac
	(export SUB_FILE="$1" && strict "$3") || {
		printf 'sub: validate rejected the new %s (exit status %s); no file was replaced\n' "$2" $?
		exit 1
	}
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
