# The operator at work: writer.sh NUMBER SEAT [KIND-OF-TICKET PROJECT]
log() { echo "$*" >>"${0%/*}/log"; }
if [ -n "$3" ] && id=$(gitrig ticket new "$3 $1" --project "$4"); then
	log filed "$id"
	gitrig ticket note "$id" "note-$1" && log noted "$id" "note-$1"
fi
gitrig send "$2" "letter-$1" && log sent "letter-$1"
