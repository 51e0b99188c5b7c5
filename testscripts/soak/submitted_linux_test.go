//go:build real

package soak_test

import "testing"

// The power goes the moment after a submission, when only what gitrig itself has synced is on the disk.
func TestSubmissionOutlastsPowerCut(t *testing.T) {
	t.Parallel()
	isolated(t, func(s *storm) {
		s.sh(`gitrig down; git clone -q server/shop by-hand`)
		for range 8 {
			s.sh(`cd by-hand; id=$(gitrig ticket new 'By hand' --project shop); gitrig ticket claim $id
				echo $id >mine; git add mine; git commit -qm Mine; gitrig ticket submit $id`)
			s.cutPower()
			// The ticket's branch holds the commit too, but only until its builder's next push.
			s.sh(`git -C rigs/dev/mirrors/shop.git rev-parse --verify "refs/gitrig/submitted/$(cat by-hand/mine)/$(git -C by-hand rev-parse HEAD)"`)
		}
	})
}
