package provider

// The ways in which an agent's use is paid for, as Gauges.Billing names them.
const (
	Subscription = "subscription"
	APIKey       = "api-key"
	Custom       = "custom"
)

// Account is a Provider whose agent signs in to its model.
type Account interface {
	Provider
	// Needs returns what a seat must be given of the user's own set-up.
	Needs() Needs
}

// Needs is what an agent takes from its user.
type Needs struct {
	// Variables lead to the user's settings and login. None is a key that the user's settings do not ask for.
	Variables []string
}
