# The demo's seats. Each is this script, standing in for a model: it gets one message on standard input.
set -e
message=$(cat)
id=$GITRIG_TICKET
started=$(dirname "$0")/started

submit() {
	git add -A
	git commit -qm "$1"
	gitrig ticket submit "$id"
}

# The two tickets that edit the menu wait for each other, so that both start from the same commit.
add_to_menu() {
	echo "$1" >>"$started"
	while [ "$(wc -l <"$started")" -lt 2 ]; do sleep 0.1; done
	echo "$1" >>menu.txt
	submit "Add $1 to the menu"
}

sleep 0.3 # slow enough to follow
case $message in
Review*)
	if git diff origin/main...HEAD | grep -q '^+.*TBD'; then
		gitrig ticket reject "$id" 'hours.txt still says TBD'
	else
		gitrig ticket approve "$id"
	fi
	;;
Integrate*)
	git rebase origin/main || {
		grep -v '^[<=>]\{7\}' menu.txt >menu.new
		mv menu.new menu.txt
		git add menu.txt
		git rebase --continue
	}
	gitrig ticket submit "$id"
	;;
Build*'Add tea'*) add_to_menu tea ;;
Build*'Add cocoa'*) add_to_menu cocoa ;;
Build*'opening hours'*) echo 'Open: TBD' >hours.txt && submit 'List the opening hours' ;;
Fix*'opening hours'*) echo 'Open: 8 to 18' >hours.txt && submit 'Fill in the hours' ;;
Build*'greeting'*) echo 'echo "Welcome' >greet.sh && submit 'Greet the guests' ;;
Fix*'greeting'*) echo 'echo "Welcome"' >greet.sh && submit 'Close the quote in the greeting' ;;
esac
