package api

import "strings"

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

	// Room has, for each storage name that the charm declares, how many more instances the unit may add.
	Room map[string]int `json:"room,omitempty"`
}
