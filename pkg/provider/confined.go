package provider

// Confined is what an agent in a sandbox must have of the user's, whose home directory it cannot see.
type Confined struct {
	Login     string            // the file that holds the login, which the agent renews
	NotLogin  []string          // how the keys begin under which that file keeps other secrets
	Files     map[string][]byte // the user's settings, cut down to what chooses the model's provider
	Read      []string          // other files that those settings name
	Endpoints []string          // the web addresses of the model, and of the login's renewal
	// Unasked are the web addresses that the agent tries once as it starts, and does not need.
	Unasked []string
}
