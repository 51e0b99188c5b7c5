# Makes the project, reached by a link that can vanish, and the rig.
set -e
git init -q start
echo start >start/shared
git -C start add -A
git -C start commit -qm Start
git clone -q --bare -c core.logAllRefUpdates=true start server
ln -s server remote
gitrig init dev --repo "file://$PWD/remote" --gate "sh $PWD/gate.sh"
rows=
for seat in "$@"; do
	rows="$rows${rows:+,}{\"name\": \"$seat\", \"type\": \"${seat%-*}\", \"tier\": \"standard\", \"provider\": \"command\", \"command\": [\"sh\", \"$PWD/seat.sh\"]}"
done
cd dev
echo "{\"seats\": [$rows]}" >seats.json
echo 'limits: {host: false}' >>gitrig.yaml
gitrig seats apply
git commit -qam Table
gitrig install
gitrig up
