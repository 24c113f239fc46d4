package charmhub

// This file has the JSON of the hub's protocol. Times stay text, because the hub's may lack a zone.

// The types of what a hub holds.
const (
	TypeCharm  = "charm"
	TypeBundle = "bundle"
)

// File is something to download.
type File struct {
	URL    string `json:"url"`
	Size   int64  `json:"size"`
	SHA256 string `json:"hash-sha-256"`           // in lower-case hex
	SHA384 string `json:"hash-sha-384,omitempty"` // may be missing for a charm
}

// Resource is one revision of a charm's resource.
type Resource struct {
	Name        string `json:"name"`
	Type        string `json:"type"` // file or oci-image
	Revision    int    `json:"revision"`
	Filename    string `json:"filename"`
	Description string `json:"description"`
	Download    File   `json:"download"`
}

// Info describes a charm or bundle. A result of [Client.Find] has only some of the fields.
type Info struct {
	Type           string         `json:"type"`
	ID             string         `json:"id"`
	Name           string         `json:"name"`
	Result         Listing        `json:"result"`
	DefaultRelease ChannelEntry   `json:"default-release"`
	ChannelMap     []ChannelEntry `json:"channel-map"`
}

// Listing is what a publisher says about a charm or bundle.
type Listing struct {
	Summary     string `json:"summary"`
	Description string `json:"description"`
	License     string `json:"license"`
	StoreURL    string `json:"store-url"`
	Publisher   struct {
		DisplayName string `json:"display-name"`
	} `json:"publisher"`
	Categories []struct {
		Name string `json:"name"`
	} `json:"categories,omitempty"`
	ContainsCharms []struct {
		Name      string `json:"name"`
		PackageID string `json:"package-id"`
	} `json:"contains-charms,omitempty"`
}

// ChannelEntry is the revision that one channel has for one base.
type ChannelEntry struct {
	Channel   ChannelInfo  `json:"channel"`
	Revision  RevisionInfo `json:"revision"`
	Resources []Resource   `json:"resources"`
}

// ChannelInfo is the channel and base of a [ChannelEntry].
type ChannelInfo struct {
	Name       string `json:"name"`
	Track      string `json:"track"`
	Risk       string `json:"risk"`
	ReleasedAt string `json:"released-at"`
	Base       Base   `json:"base"`
}

// RevisionInfo is the revision of a [ChannelEntry].
type RevisionInfo struct {
	Revision     int    `json:"revision"`
	Version      string `json:"version"`
	Bases        []Base `json:"bases"`
	Download     File   `json:"download"`
	Subordinate  bool   `json:"subordinate"`
	MetadataYAML string `json:"metadata-yaml,omitempty"`
	ConfigYAML   string `json:"config-yaml,omitempty"`
	BundleYAML   string `json:"bundle-yaml,omitempty"`
}

type findReply struct {
	Results []Info `json:"results"`
}

type refreshRequest struct {
	Context []installed `json:"context"` // never null
	Actions []action    `json:"actions"`
	Fields  []string    `json:"fields"`
}

// installed is the charm that a "refresh" action is about.
type installed struct {
	InstanceKey     string `json:"instance-key"`
	Base            Base   `json:"base"`
	TrackingChannel string `json:"tracking-channel"`
}

type action struct {
	Action            string             `json:"action"`
	InstanceKey       string             `json:"instance-key"`
	ID                string             `json:"id,omitempty"`
	Name              string             `json:"name,omitempty"`
	Channel           string             `json:"channel,omitempty"`
	Revision          *int               `json:"revision,omitempty"`
	Base              *Base              `json:"base"` // null with a revision
	ResourceRevisions []resourceRevision `json:"resource-revisions,omitempty"`
}

type resourceRevision struct {
	Name     string `json:"name"`
	Revision int    `json:"revision"`
}

type refreshReply struct {
	ErrorList []hubError     `json:"error-list"`
	Results   []actionResult `json:"results"`
}

type actionResult struct {
	InstanceKey      string    `json:"instance-key"`
	Result           string    `json:"result"`
	ID               string    `json:"id,omitempty"`
	Name             string    `json:"name,omitempty"`
	EffectiveChannel string    `json:"effective-channel,omitempty"`
	ReleasedAt       string    `json:"released-at,omitempty"`
	Charm            *entity   `json:"charm"` // a bundle is here too
	Error            *hubError `json:"error,omitempty"`
}

type entity struct {
	Type         string     `json:"type"`
	ID           string     `json:"id"`
	Name         string     `json:"name"`
	Revision     int        `json:"revision"`
	Version      string     `json:"version"`
	Summary      string     `json:"summary"`
	Bases        []Base     `json:"bases"`
	Download     File       `json:"download"`
	Resources    []Resource `json:"resources"`
	MetadataYAML string     `json:"metadata-yaml,omitempty"`
	ConfigYAML   string     `json:"config-yaml,omitempty"`
}

// offer is a channel and base that has a release.
type offer struct {
	Channel string `json:"channel"`
	Base    Base   `json:"base"`
}

type errorReply struct {
	ErrorList []hubError `json:"error-list"`
}

type libraryQuery struct {
	Charm string `json:"charm-name"`
	Name  string `json:"library-name,omitempty"`
	API   *int   `json:"api,omitempty"`
	Patch *int   `json:"patch,omitempty"`
}

type libraryReply struct {
	Libraries []library `json:"libraries"`
}

type library struct {
	Charm   string `json:"charm-name"`
	Name    string `json:"library-name"`
	ID      string `json:"library-id"`
	API     int    `json:"api"`
	Patch   int    `json:"patch"`
	Hash    string `json:"hash"`
	Content string `json:"content,omitempty"`
}
