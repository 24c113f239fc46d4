package params

// Bootstrap is the input of `plenumd bootstrap --data-dir DIR`. That command creates a controller in DIR, starts it,
// and prints a Bootstrapped once the controller answers. If the command fails, it says why on stderr and leaves nothing
// behind. `plenumd destroy --data-dir DIR` removes the controller, whether or not it is running.
type Bootstrap struct {
	Provider      string `json:"provider"`
	AdminPassword string `json:"admin-password"`

	// Settings are the settings of the initial models, and the controller's api-port.
	Settings map[string]string `json:"settings"`

	// Backup, if set, is the path of a backup whose controller is restored in place of a
	// new one. With Replace, a controller that is in DIR is stopped and its data discarded.
	Backup  string `json:"backup,omitempty"`
	Replace bool   `json:"replace,omitempty"`

	// Prepared says that `plenumd prepare-restore` has built the backup's controller already, from the same request.
	Prepared bool `json:"prepared,omitempty"`

	// Join, if set, adds a node to a running controller instead. Settings then has only api-address and api-port.
	Join *Invitation `json:"join,omitempty"`
}

// Bootstrapped says how to reach a new controller.
type Bootstrapped struct {
	UUID      string         `json:"uuid"`
	Addresses []string       `json:"addresses"`
	CACert    string         `json:"ca-cert"`
	Models    []ModelSummary `json:"models"`
}

// NewPasswordFile is a file in a node's data directory. If it exists when the node starts, its content becomes
// the user's password, and it is deleted.
const NewPasswordFile = "new-password"
