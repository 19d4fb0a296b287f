# shellcheck shell=sh disable=SC2154,SC2034
# Follows install.sh in an exported script. It decides what the operator would: which
# mode and owner a file keeps, and whether the old one is saved.

t_own=${0%/tmp/*}/files/$SUB_STEP t_main=${0%/tmp/*} i_settled=''
case ${t_main%/*} in */layers) t_main=${t_main%/layers/*} ;; esac
t_nl='
'

# recall PATH reads what the records of all layers say of it. t_kept is the step's own
# "kept" line, and t_released is above 0 if a record lacks one, or has one that says so.
recall() {
	t_kept='' t_known='' t_secret='' t_hashes='' t_released=0
	[ -e "$1" ] || [ -e "$t_own" ] || return 0
	while IFS= read -r t_line; do
		case $t_line in *"  $1") t_line=${t_line%"  $1"} ;; *) continue ;; esac
		case $t_line in "$t_own":kept*) t_kept=${t_line##*:kept } ;; "$t_own":*) t_known=1 ;; esac
		case ${t_line##*:} in
		secret) t_secret=1 ;;
		kept*released) ;;
		kept*) t_released=$((t_released - 1)) ;;
		*) t_released=$((t_released + 1)) t_hashes="$t_hashes ${t_line##*:}" ;;
		esac
	done <<END
$(grep -asHF -e "  $1" "$t_main"/files/* "$t_main"/layers/*/files/*)
END
}

# intact PATH follows recall, and is true of a plain file that is as sub wrote it.
intact() {
	[ -n "$t_hashes" ] && [ -f "$1" ] && [ ! -L "$1" ] && t_sum=$(sha256sum <"$1") || return
	case $t_hashes in *"${t_sum%% *}"*) ;; *) return 1 ;; esac
}

# take_over RULE MODE OWNER FOLDER STAGED... follows the chown and chmod that are right for a new
# file. RULE is given, private or open. It mirrors package changes' settle.
take_over() {
	t_rule=$1 t_new=$2 t_given=$3 t_in=$4
	shift 4
	for t_file; do
		t_dest=$t_in${t_file##*/}
		recall "$t_dest"
		carry_over
		intact "$t_dest" || must "save $t_dest in the ledger" keep "$t_in" "${t_file##*/}"
	done
}

# carry_over gives $t_file what it keeps of $t_dest, and notes that for the record.
carry_over() {
	t_mode=644 t_user='' t_group='' t_by=new
	t_line=
	[ ! -f "$t_dest" ] || t_line=$(stat -L -c '%a %u %g' "$t_dest" "$t_file") || refuse "cannot look at $t_dest"
	# shellcheck disable=SC2086
	set -- $t_line
	# Of a link, only what keeps its file from others is kept.
	if [ $# != 0 ] && { [ ! -L "$t_dest" ] || [ $((0$1 & 4)) = 0 ]; }; then
		t_mode=$1
		[ ! -L "$t_dest" ] || t_mode=$(printf %o $((0$1 & 0660)))
		[ "$2" = "$5" ] || t_user=$2
		[ "$3" = "$6" ] || t_group=$3
		[ "$t_released" -le 0 ] || t_by=released
	fi
	t_record="${t_user:--} ${t_group:--}"
	[ -z "$t_known" ] || t_record='- -'
	if [ -n "$t_kept" ]; then
		# shellcheck disable=SC2086
		set -- $t_kept
		t_mode=$1 t_record="$2 $3" t_by=$4
		[ "$2" = - ] || t_user=$2
		[ "$3" = - ] || t_group=$3
	fi
	# A file that is given to another account does not run as that one.
	case $t_given in [!:]*) t_mode=$(printf %o $((0$t_mode & ~(${t_user:+04000 + }0)))) t_user='' t_record="- ${t_record#* }" ;; esac
	case $t_given in *:*) t_mode=$(printf %o $((0$t_mode & ~(${t_group:+02000 + }0)))) t_group='' t_record="${t_record% *} -" ;; esac
	case $t_rule/$t_by in given/*) t_mode=$t_new t_by=new ;; private/new) t_mode=600 ;; esac
	i_settled="${i_settled}kept $t_mode $t_record $t_by  $t_dest$t_nl"
	t_mode=$((0$t_mode))
	[ $((t_new & ~t_mode & 0100)) = 0 ] || t_mode=$((t_mode | 0100 | (t_mode & 044) >> 2))
	t_owner=$t_user${t_group:+:$t_group}
	[ -z "$t_owner" ] || keep_owner "$t_owner" "$t_file"
	[ "$t_owner$t_mode" = $((t_new)) ] || must "give $t_dest its mode" chmod "$(printf %o $t_mode)" "$t_file"
}
