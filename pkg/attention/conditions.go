package attention

import (
	"slices"

	"gitrig/pkg/desk"
	"gitrig/pkg/foreman"
	"gitrig/pkg/landing"
	"gitrig/pkg/ledger"
	"gitrig/pkg/notice"
	"gitrig/pkg/question"
	"gitrig/pkg/rig"
	"gitrig/pkg/seat"
	"gitrig/pkg/ticket"
)

// condition adds a cause that is no ticket, if it stops any.
func (s *survey) condition(cause Cause, stopped []int32) {
	if len(stopped) == 0 {
		return
	}
	cause.Kind, cause.node = ByCondition, s.graph.add(node{})
	for _, at := range stopped {
		s.graph.link(cause.node, at)
	}
	s.Blocked = append(s.Blocked, cause)
}

// in returns the tickets of some queues that pass a test, or all of them if it is nil.
func (g *graph) in(pass func(ticket.Summary) bool, queues ...ledger.Queue) []int32 {
	var found []int32
	for at := range g.nodes {
		if slices.Contains(queues, g.nodes[at].queue) && (pass == nil || pass(g.summary(int32(at)))) {
			found = append(found, int32(at))
		}
	}
	return found
}

func (g *graph) landingIn(project string) []int32 {
	return g.in(func(t ticket.Summary) bool { return t.Project == project }, ledger.Landing)
}

// unstarted returns the tickets that wait for a seat to begin a turn on them, which a hold on the whole rig forbids.
func (g *graph) unstarted() []int32 {
	untold := func(t ticket.Summary) bool { return t.Seat == "" || t.Told != t.Claim }
	return append(g.in(untold, ledger.Building, ledger.InReview), g.in(nil, ledger.Ready)...)
}

// stopLanding lists the notices whose subject is a project in which nothing lands.
var stopLanding = []notice.Kind{landing.NoticeRedTarget, landing.NoticeRefused, landing.NoticeStalled}

func (r *reading) raised(subject string, kinds ...notice.Kind) bool {
	return slices.ContainsFunc(kinds, func(kind notice.Kind) bool {
		_, found := r.noticeOf(kind, subject)
		return found
	})
}

// stoppedBy returns the tickets that a notice's cause stops directly.
func (s *survey) stoppedBy(n notice.Notice) []int32 {
	at, known := s.graph.byID[n.Ticket]
	switch {
	case slices.Contains(stopLanding, n.Kind):
		return s.graph.landingIn(n.Subject)
	case n.Kind == foreman.RigHeld:
		return s.graph.unstarted()
	case n.Kind == foreman.AccountHeld:
		return s.needingAccount(n.Subject)
	case known && s.graph.nodes[at].queue != "":
		return []int32{at}
	case n.Seat != "":
		return s.graph.in(func(t ticket.Summary) bool { return t.Seat == n.Seat }, ledger.Building, ledger.InReview)
	}
	return nil
}

// needingAccount returns the tickets that a held account stops: those that its seats have, and those that wait
// for a type of desk of which it has one and no working account has any.
func (s *survey) needingAccount(account string) []int32 {
	wanted, served := map[rig.SeatType]bool{}, map[rig.SeatType]bool{}
	for _, row := range s.live.Seats {
		switch own := foreman.AccountOf(row); {
		case row.Disabled != "":
		case own == account:
			wanted[row.Type] = true
		case !s.raised(own, foreman.AccountHeld):
			served[row.Type] = true
		}
	}
	stops := func(role rig.SeatType) bool { return wanted[role] && !served[role] }
	stopped := s.graph.in(func(t ticket.Summary) bool {
		if row, err := s.live.Seat(t.Seat); t.Seat != "" {
			return err == nil && foreman.AccountOf(row) == account
		}
		role := desk.RoleFor(t)
		if role == rig.Integrator { // a builder stands in for one that is away
			return !served[role] && !served[rig.Builder] && (wanted[role] || wanted[rig.Builder])
		}
		return stops(role)
	}, ledger.Building, ledger.InReview)
	if stops(rig.Builder) {
		stopped = append(stopped, s.graph.in(nil, ledger.Ready)...)
	}
	return stopped
}

// holds adds the pause or the drain.
func (s *survey) holds() error {
	hold, err := s.view.Held()
	if s.Hold = hold; hold != nil {
		cause := Cause{Key: "hold-" + string(hold.Kind), Title: hold.String(), Status: "set by the operator", Owner: ledger.Operator.Name, Changed: hold.Since}
		s.condition(cause, s.graph.unstarted())
	}
	return err
}

// waits adds what only the operator can end and no notice tells, one cause for each reason that the tick gave.
// A ticket's turn in a line, or a gate that runs, is no cause.
func (s *survey) waits(waits []seat.Wait) {
	stopped := map[string][]int32{}
	for _, wait := range waits {
		at, known := s.graph.byID[wait.Ticket]
		switch {
		case !wait.NeedsOperator:
		case known && s.graph.nodes[at].queue != ledger.Parked:
			stopped[wait.Reason] = append(stopped[wait.Reason], at)
		case wait.Ticket == "" && !s.raised(wait.Project, stopLanding...):
			stopped[wait.Reason] = append(stopped[wait.Reason], s.graph.landingIn(wait.Project)...)
		}
	}
	for reason, nodes := range stopped {
		s.condition(Cause{Key: "wait-" + question.Fingerprint(reason), Title: reason, Status: "as the tick last saw it"}, nodes)
	}
}
