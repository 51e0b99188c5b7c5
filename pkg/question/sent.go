package question

import "slices"

// Sent lists the wordings that one seat was asked to review and has not judged, oldest first. A review that names
// no digest is of that wording, so a question that changes under a reviewer does not get its receipt.
type Sent []Wording

// Wording names what a ticket's question said at one time.
type Wording struct {
	Ticket string `json:"ticket"`
	Digest string `json:"digest"`
}

// maxSent bounds the record of a seat that never reviews.
const maxSent = 100

// SentPath is the file in STATE of what a seat was sent.
func SentPath(seat string) string { return "questions/sent/" + seat + ".json" }

// Digest returns the wording that was sent for a ticket, or "".
func (s Sent) Digest(ticket string) string {
	if i := slices.IndexFunc(s, func(w Wording) bool { return w.Ticket == ticket }); i >= 0 {
		return s[i].Digest
	}
	return ""
}

// Without forgets a ticket.
func (s Sent) Without(ticket string) Sent {
	return slices.DeleteFunc(slices.Clone(s), func(w Wording) bool { return w.Ticket == ticket })
}

// With adds a question, in place of its earlier wording.
func (s Sent) With(q Question) Sent {
	s = append(s.Without(q.Ticket), Wording{Ticket: q.Ticket, Digest: q.Digest()})
	return s[max(0, len(s)-maxSent):]
}
