package api

import (
	"context"
	"strings"
)

// StorageID names one instance of a charm's storage, such as "data/0".
type StorageID string

// Name returns the name that the charm declares the storage by.
func (id StorageID) Name() string {
	name, _, _ := strings.Cut(string(id), "/")
	return name
}

// Storage is the filesystem storage of a unit.
type Storage struct {
	// Instances are the instances that the unit should have, oldest first.
	Instances []StorageID `json:"instances,omitempty"`

	// Removed are the instances that the unit must detach and then delete.
	Removed []StorageID `json:"removed,omitempty"`

	// Room has, for each storage name that the charm declares, how many more instances the unit may add.
	Room map[string]int `json:"room,omitempty"`

	// Locations has the directory that the charm wants for an instance, if it declares one.
	Locations map[StorageID]string `json:"locations,omitempty"`

	// MinimumSizes has, by storage name, the smallest size in MiB that the charm accepts, if it declares one.
	MinimumSizes map[string]uint64 `json:"minimum-sizes,omitempty"`
}

// StoragePlace says where an instance is on its machine.
type StoragePlace struct {
	ID       StorageID `json:"id"`
	Location string    `json:"location"`

	// Message, if set, tells the operator how the place differs from what the charm wants.
	Message string `json:"message,omitempty"`

	// Deleted says that a removed instance is no longer anywhere.
	Deleted bool `json:"deleted,omitempty"`
}

// SetStoragePlaces records where some of the unit's storage is.
func (c UnitClient) SetStoragePlaces(ctx context.Context, places []StoragePlace) error {
	return send(ctx, c.Conn, unitSetStoragePlaces, places)
}
