# Makes the two projects, reached by a link that can vanish, and the rig.
set -e
ln -s server remote
projects=
for project in shop site; do
	git init -q start-$project
	echo $project >start-$project/shared
	git -C start-$project add -A
	git -C start-$project commit -qm Start
	git clone -q --bare -c core.logAllRefUpdates=true start-$project server/$project
	projects="$projects${projects:+, }$project: {repo: \"file://$PWD/remote/$project\", gate: \"sh $PWD/gate.sh\"}"
done
gitrig init dev --repo server/shop --gate true
rows=
for seat in "$@"; do
	rows="$rows${rows:+,}{\"name\": \"$seat\", \"type\": \"${seat%-*}\", \"tier\": \"standard\", \"provider\": \"command\", \"command\": [\"sh\", \"$PWD/seat.sh\"]}"
done
cd dev
echo "{\"seats\": [$rows]}" >seats.json
printf '%s\n' "projects: {$projects}" 'limits: {host: false}' >gitrig.yaml
gitrig seats apply
git commit -qam Table
gitrig install
gitrig up
