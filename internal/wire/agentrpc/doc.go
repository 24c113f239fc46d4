// Package agentrpc declares the methods that agents call, each with the types of its request and reply, as package
// params does for clients. The controller's handlers and the client in agent/api are both compiled against these
// declarations.
//
// The declarations use the types of agent/api, so that package cannot import them, and it must not export them. It has
// an unexported copy instead. After editing methods.go, update the copy:
//
//	go generate ./internal/wire/agentrpc
//
// A test fails while the copy is out of date.
package agentrpc

//go:generate go run ./gen
