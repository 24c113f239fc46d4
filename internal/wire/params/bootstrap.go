package params

// Bootstrap is what `plenumd bootstrap --data-dir DIR` reads from its input. It
// makes a controller in DIR, starts it, and prints a Bootstrapped once it answers.
// If it fails, it says why on its error output and leaves nothing behind.
// `plenumd destroy --data-dir DIR` undoes it, whether or not the controller is up.
type Bootstrap struct {
	Provider      string `json:"provider"`
	AdminPassword string `json:"admin-password"`

	// Settings are those of the first models, and api-port for the controller.
	Settings map[string]string `json:"settings"`

	// Backup, if set, is the path of a backup whose controller is restored in place of a
	// new one. With Replace, a controller that is in DIR is stopped and its data discarded.
	Backup  string `json:"backup,omitempty"`
	Replace bool   `json:"replace,omitempty"`

	// Join makes it a further node of a running controller. Only api-address and api-port are then set.
	Join *Invitation `json:"join,omitempty"`
}

// Bootstrapped says how to reach a new controller.
type Bootstrapped struct {
	UUID      string         `json:"uuid"`
	Addresses []string       `json:"addresses"`
	CACert    string         `json:"ca-cert"`
	Models    []ModelSummary `json:"models"`
}
