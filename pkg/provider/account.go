package provider

import "context"

// The ways in which an agent's use is paid for, as Gauges.Billing names them.
const (
	Subscription = "subscription"
	APIKey       = "api-key"
	Custom       = "custom"
)

// Account is a Provider whose agent signs in to its model.
type Account interface {
	Provider
	// Login returns how a seat's use would be billed, or an error that says how to log in. It asks no model, so it cannot
	// tell that a login has expired.
	Login(ctx context.Context) (billing string, err error)
	// Needs returns what a seat must be given of the user's own set-up.
	Needs() Needs
}

// Needs is what an agent takes from its user. The files need not exist.
type Needs struct {
	Settings  []string // files that are read to learn the model's provider
	Login     string   // the file that holds the login, which the agent rewrites when it renews it
	Variables []string // variables that the user's settings name as the source of a key
}
