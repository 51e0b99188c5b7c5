# Every seat of the storm. Like an agent it picks up its own half-done work, but it never repairs its clone.
# The log is off the rig's disk, and gets a line when gitrig has acknowledged something.
set -e
log() { echo "$*" >>"${0%/*}/log"; }
id=$GITRIG_TICKET message=$(cat)
job=${message%%"
"*}

start_over() {
	git rebase --quit || true
	git checkout -qf -B "ticket/$id" origin/main
	git clean -qfd
}

# A power cut can leave zero bytes in place of an appended line, which this seat would commit. A new file is left empty.
sign() {
	cp shared .git/signed
	echo "$id" >>.git/signed
	mv .git/signed shared
}

build() {
	[ ! -e .git/rebase-merge ] || start_over
	case $job in Integrate*) git rebase -q origin/main || start_over ;; esac
	case $job in
	Build*sloppy* | *hopeless*) quality=sloppy ;;
	Build*broken*) quality=broken ;;
	*) quality=good ;;
	esac
	echo "$quality $(date +%s%N)" >"own-$id"
	case $job in *clashing*) grep -qx "$id" shared || sign ;; esac
	git reset -q --soft "$(git merge-base HEAD origin/main)"
	git add -A
	git commit -qm "Work on $id"
	commit=$(git rev-parse HEAD)
	gitrig ticket submit "$id"
	log submitted "$id" "$commit"
}

review() {
	read -r quality _ <"own-$id"
	blob=$(git hash-object "own-$id")
	if [ "$quality" = sloppy ]; then
		gitrig ticket reject "$id" "$blob"
		log rejected "$id" "$blob"
	else
		log liked "$id" "$blob"
		gitrig ticket approve "$id"
		log approved "$id"
	fi
}

case $job in
letter-*) log read "$job" ;;
Review*) review ;;
Build* | Fix* | Integrate*) build ;;
esac
