set -e
tree=$(git rev-parse 'HEAD^{tree}')
sleep 0.05 # long enough to be killed in
grep -rq '^broken' --include='own-*' . || found=$?
[ "$found" = 1 ] # a grep that is killed has not found the tree good
changes=$(git status --porcelain)
[ -n "$changes" ] || echo "passed $tree" >>"${0%/*}/log"
