package params

// CharmURL names one of the model's charms.
type CharmURL struct {
	URL string `json:"url"`
}

// CharmInfo is what a charm declares.
type CharmInfo struct {
	URL      string                 `json:"url"`
	Revision int                    `json:"revision"`
	Meta     CharmMeta              `json:"meta"`
	Config   map[string]CharmOption `json:"config"`
	Actions  struct {
		Specs map[string]ActionSpec `json:"specs"`
	} `json:"actions"`
	Manifest struct {
		Bases []CharmBase `json:"bases"`
	} `json:"manifest"`
	Profile *LXDProfile `json:"lxd-profile,omitempty"`
}

// CharmMeta is a charm's metadata.
type CharmMeta struct {
	Name        string `json:"name"`
	Summary     string `json:"summary"`
	Description string `json:"description"`
	Subordinate bool   `json:"subordinate"`

	// MinVersion is always 0.0.0. Juju's client needs one that parses.
	MinVersion string `json:"min-juju-version"`

	Provides      map[string]CharmEndpoint `json:"provides"`
	Requires      map[string]CharmEndpoint `json:"requires"`
	Peers         map[string]CharmEndpoint `json:"peers"`
	ExtraBindings map[string]string        `json:"extra-bindings"` // each name maps to itself
	Storage       map[string]CharmStorage  `json:"storage"`
	Resources     map[string]ResourceMeta  `json:"resources"`
}

// CharmEndpoint is an endpoint as a charm declares it.
type CharmEndpoint struct {
	Endpoint
	Optional bool `json:"optional"`
	Limit    int  `json:"limit"`
}

// CharmStorage is a kind of storage that a charm asks for.
type CharmStorage struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Type        string `json:"type"`
	Shared      bool   `json:"shared"`
	ReadOnly    bool   `json:"read-only"`
	CountMin    int    `json:"count-min"`
	CountMax    int    `json:"count-max"`
	MinimumSize uint64 `json:"minimum-size"`
	Location    string `json:"location,omitempty"`
}

// CharmOption is an option as a charm declares it.
type CharmOption struct {
	Type        string `json:"type"`
	Description string `json:"description,omitempty"`
	Default     any    `json:"default,omitempty"`
}

// CharmBase is a system that a charm was built for.
type CharmBase struct {
	Base
	Architectures []string `json:"architectures,omitempty"`
}
