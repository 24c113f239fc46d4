package params

import (
	"time"

	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// The Storage facade.
var (
	ListStorage     = storageMethod[Filters[rpc.None], Results[Result[[]StorageDetails]]]("ListStorageDetails")
	ListFilesystems = storageMethod[Filters[MachineFilter], Results[Result[[]Filesystem]]]("ListFilesystems")
	ListVolumes     = storageMethod[Filters[MachineFilter], Results[Result[[]rpc.None]]]("ListVolumes")
	ShowStorage     = storageMethod[Entities, Results[Result[StorageDetails]]]("StorageDetails")
	AddStorage      = storageMethod[AddStorageArgs, Results[Result[AddedStorage]]]("AddToUnit")
	RemoveStorage   = storageMethod[RemoveStorageArgs, Outcomes]("Remove")
	AttachStorage   = storageMethod[rpc.None, Outcomes]("Attach")
	DetachStorage   = storageMethod[rpc.None, Outcomes]("DetachStorage")
)

func storageMethod[P, R any](name string) rpc.Method[P, R] {
	return rpc.Method[P, R]{Facade: "Storage", Version: 6, Method: name}
}

// StorageCannotMove is the reason for refusing whatever would part storage from its unit.
const StorageCannotMove = "storage is a directory on its unit's machine, and cannot exist without that unit"

// FilesystemKind is Juju's number for the only kind of storage that there is.
const FilesystemKind = 2

// Filters asks for one list for each filter.
type Filters[F any] struct {
	Filters []F `json:"filters"`
}

// MachineFilter keeps what is on the machines with the given tags, or everything if there are none.
type MachineFilter struct {
	Machines []string `json:"machines,omitempty"`
}

// StorageDetails is an instance of storage.
type StorageDetails struct {
	Tag         string                       `json:"storage-tag"`
	OwnerTag    string                       `json:"owner-tag"`
	Kind        int                          `json:"kind"`
	Status      StorageStatus                `json:"status"`
	Life        string                       `json:"life"`
	Persistent  bool                         `json:"persistent"`
	Attachments map[string]StorageAttachment `json:"attachments"` // by unit tag
}

// StorageStatus is pending, attached or detaching.
type StorageStatus struct {
	Status string    `json:"status"`
	Info   string    `json:"info"`
	Since  time.Time `json:"since"`
}

// StorageAttachment says where a unit has an instance.
type StorageAttachment struct {
	StorageTag string `json:"storage-tag"`
	UnitTag    string `json:"unit-tag"`
	MachineTag string `json:"machine-tag"`
	Location   string `json:"location,omitempty"`
	Life       string `json:"life"`
}

// Filesystem is an instance of storage, as its machine has it.
type Filesystem struct {
	Tag      string                          `json:"filesystem-tag"`
	Info     FilesystemInfo                  `json:"info"`
	Life     string                          `json:"life"`
	Status   StorageStatus                   `json:"status"`
	Machines map[string]FilesystemAttachment `json:"machine-attachments"` // by machine tag
	Storage  StorageDetails                  `json:"storage"`
}

// FilesystemInfo is the pool and the recorded size of a filesystem.
type FilesystemInfo struct {
	ID   string `json:"filesystem-id"`
	Pool string `json:"pool"`
	Size uint64 `json:"size"` // in MiB
}

// FilesystemAttachment says where a machine has a filesystem.
type FilesystemAttachment struct {
	MountPoint string `json:"mount-point,omitempty"`
	ReadOnly   bool   `json:"read-only"`
	Life       string `json:"life"`
}

// AddStorageArgs are the parameters of AddStorage.
type AddStorageArgs struct {
	Storages []AddStorageArg `json:"storages"`
}

// AddStorageArg adds instances of one storage to a unit.
type AddStorageArg struct {
	UnitTag   string           `json:"unit"`
	Name      string           `json:"name"`
	Directive StorageDirective `json:"storage"`
}

// AddedStorage has the tags of new instances.
type AddedStorage struct {
	Tags []string `json:"storage-tags"`
}

// RemoveStorageArgs are the parameters of RemoveStorage.
type RemoveStorageArgs struct {
	Storage []RemoveStorageArg `json:"storage"`
}

// RemoveStorageArg removes an instance. Storage is always attached, so either DestroyAttachments or Force must be set.
// It cannot be kept, so DestroyStorage must be set too.
type RemoveStorageArg struct {
	Tag                string `json:"tag"`
	DestroyAttachments bool   `json:"destroy-attachments"`
	DestroyStorage     bool   `json:"destroy-storage"`
	Force              bool   `json:"force"`
}
