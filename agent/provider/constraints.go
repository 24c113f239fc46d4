package provider

// Constraints are what an operator requires of an instance. A zero field requires nothing.
type Constraints struct {
	Arch         string   `json:"arch,omitempty"` // as Go names it, such as "amd64"
	Cores        uint64   `json:"cores,omitempty"`
	CPUPower     uint64   `json:"cpu-power,omitempty"`
	InstanceType string   `json:"instance-type,omitempty"`
	Mem          uint64   `json:"mem,omitempty"`       // in MiB
	RootDisk     uint64   `json:"root-disk,omitempty"` // in MiB
	Tags         []string `json:"tags,omitempty"`
	VirtType     string   `json:"virt-type,omitempty"` // "container" or "virtual-machine"
}
