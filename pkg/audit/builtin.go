package audit

// Kind says how a number's observations add up over a stretch of time.
type Kind string

// The kinds of number.
const (
	Sum    Kind = "sum"    // their total
	Mean   Kind = "mean"   // their mean
	Spread Kind = "spread" // their median and 90th percentile
	Level  Kind = "level"  // the newest reading; a chart shows their mean
)

// The names of the built-in numbers.
const (
	TicketsLanded    = "tickets_landed"
	LeadTime         = "lead_time"
	StageTime        = "stage_time"
	ReviewRounds     = "review_rounds"
	SlotWait         = "slot_wait"
	QueueDepth       = "queue_depth"
	GateTime         = "gate_time"
	GatePassRate     = "gate_pass_rate"
	GateFlakes       = "gate_flakes"
	TokensBySeat     = "tokens_by_seat"
	TokensByProvider = "tokens_by_provider"
	TokensPerTicket  = "tokens_per_ticket"
	QuotaUsed        = "quota_used"
	QuestionsAsked   = "questions_asked"
	AnswerWait       = "answer_wait"
	SeatHours        = "seat_hours"
)

// The auditor's own samples, which no probe can name.
const (
	// watched has one wherever the auditor was looking. There, and only there, nothing counted means zero.
	watched = "_watched"
	// unmetered has one wherever the table had a seat whose tokens cannot be known.
	unmetered = "_unmetered"
)

// The units that are written in a way of their own. Any other is shown as it is given.
const (
	Seconds = "seconds"
	Hours   = "hours"
	Percent = "percent"
)

// Definition is what a number means.
type Definition struct {
	Name string
	Kind Kind
	Unit string
	By   string // what its labels name, if it has any
	Help string
}

// Builtin lists the numbers that every rig has.
var Builtin = []Definition{
	{TicketsLanded, Sum, "tickets", "", "Tickets whose commit reached the target branch."},
	{LeadTime, Spread, Seconds, "", "From filing to landing."},
	{StageTime, Spread, Seconds, "stage", "The time that a landed ticket spent in each state that it passed through."},
	{ReviewRounds, Mean, "rounds", "", "Approvals and rejections for each landed ticket."},
	{SlotWait, Spread, Seconds, "", "From approval until the first gate run that has the ticket starts."},
	{QueueDepth, Level, "tickets", "queue", "Unfinished tickets."},
	{GateTime, Spread, Seconds, "", "The length of a gate run."},
	{GatePassRate, Mean, Percent, "", "The share of gate runs that passed."},
	{GateFlakes, Sum, "runs", "", "Gate runs that passed on files that had just failed."},
	{TokensBySeat, Sum, "tokens", "seat", "Output and input, with input read from cache at a tenth."},
	{TokensByProvider, Sum, "tokens", "provider", "Output and input, with input read from cache at a tenth."},
	{TokensPerTicket, Spread, "tokens", "", "What the seats spent while they held a ticket that then landed."},
	{QuotaUsed, Level, Percent, "window", "The share of each account's allowance that is spent."},
	{QuestionsAsked, Sum, "questions", "", "Questions that seats raised."},
	{AnswerWait, Spread, Seconds, "", "From a question to its answer."},
	{SeatHours, Sum, Hours, "cause", "What the seats did with their time, or what kept them from working."},
}

// Define returns what a name means. Any that is not built in is a probe's.
func Define(name string) (d Definition, builtin bool) {
	for _, d := range Builtin {
		if d.Name == name {
			return d, true
		}
	}
	return Definition{Name: name, Kind: Level, By: "label", Help: "Reported by a probe."}, false
}
